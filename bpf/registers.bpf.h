// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Sends the registers and code bytes of a timer tick or a watchpoint trap to user space.
#pragma once

#include "../vmlinux/x86.h"
#include "ring.bpf.h"
#include "task.bpf.h"

#define USER_32_BIT_CS 0x23
#define STACK_STEP 256

static __always_inline void copy_registers(struct bpf_perf_event_data* ctx, __u64* to) {
  const volatile bpf_user_pt_regs_t* regs = &ctx->regs;
  to[0] = regs->rax, to[1] = regs->rcx, to[2] = regs->rdx, to[3] = regs->rbx;
  to[4] = regs->rsp, to[5] = regs->rbp, to[6] = regs->rsi, to[7] = regs->rdi;
  to[8] = regs->r8, to[9] = regs->r9, to[10] = regs->r10, to[11] = regs->r11;
  to[12] = regs->r12, to[13] = regs->r13, to[14] = regs->r14, to[15] = regs->r15;
  to[LW_VALUE_IP] = regs->rip;
}

static __always_inline void copy_code(struct lw_registers* out, __u64 ip) {
  read_memory(out->at, sizeof(out->at), ip);
  out->before_size = LW_CODE_BEFORE;
  if (!read_memory(out->before, LW_CODE_BEFORE, ip - LW_CODE_BEFORE)) return;
  // The previous page is not there: take what lies in this one.
  const __u64 in_page = ip % 4096;
  const int ok =
      in_page < LW_CODE_BEFORE && !read_memory(out->before, LW_CODE_BEFORE, ip - in_page);
  out->before_size = ok ? in_page : 0;
}

static __always_inline void follow_recipe(struct lw_registers* out) {
  const __u64 key = lw_recipe_key(out);
  const __u32 slot = key % LW_RECIPES;
  const volatile struct lw_recipe* recipe = bpf_map_lookup_elem(&recipes, &slot);
  if (!recipe || recipe->key != key) return;
  for (__u32 i = 0; i < LW_PEEKS && i < recipe->peeks; i++) {
    __u64 base = recipe->bases[i];
    LW_OPAQUE(base);
    if (base >= LW_VALUES) return;
    const __u64 address = out->values[base] + recipe->offsets[i];
    if (bpf_probe_read_user(&out->values[LW_VALUE_PEEK + i], 8, (void*)address)) return;
    out->peeked_at[i] = address;
    out->peeks = i + 1;
  }
}

static __always_inline void fill(struct bpf_perf_event_data* ctx, const struct lw_sample* sample,
                                 int is_trap, struct lw_registers* out) {
  struct task_struct___x86* task = (void*)bpf_get_current_task();
  out->sample = *sample;
  read_task(&out->task);
  out->thread_pointer = BPF_CORE_READ(task, thread.fsbase);
  out->is_trap = is_trap;
  out->is_32_bit = (__u16)(*(volatile __u64*)&ctx->regs.cs) == USER_32_BIT_CS;
  out->peeks = 0;
  out->stack_size = 0;
  copy_registers(ctx, out->values);
  copy_code(out, sample->ip);
  if (!lw_is_kernel(sample->ip)) follow_recipe(out);
}

// User space polls, so a record wakes nobody unless a burst waits for it.
static __always_inline int send(struct bpf_perf_event_data* ctx, const struct lw_sample* sample,
                                int is_trap) {
  struct lw_registers* out = bpf_ringbuf_reserve(&ring, sizeof(*out), 0);
  if (!out) return 0;
  fill(ctx, sample, is_trap, out);
  const int awaited = sample->ip - burst.awaited_ip < LW_AWAITED_BYTES;
  bpf_ringbuf_submit(out, awaited ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
  return 1;
}

static __always_inline int send_with_stack(struct bpf_perf_event_data* ctx,
                                           const struct lw_sample* sample) {
  struct lw_registers_and_stack* out = bpf_ringbuf_reserve(&ring, sizeof(*out), 0);
  if (!out) return 0;
  fill(ctx, sample, 1, &out->registers);
  // In steps, since a read that passes the top of the stack fails as a whole.
  const __u64 sp = out->registers.values[LW_VALUE_SP];
  __u32 size = 0;
  for (; size < LW_STACK_BYTES; size += STACK_STEP) {
    if (bpf_probe_read_user(&out->stack[size], STACK_STEP, (void*)(sp + size))) break;
  }
  out->registers.stack_size = size;
  bpf_ringbuf_submit(out, BPF_RB_NO_WAKEUP);
  return 1;
}

SEC("perf_event")
int on_tick(struct bpf_perf_event_data* ctx) {
  struct lw_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  struct lw_sample sample = {.ip = ctx->regs.rip, .period = ctx->sample_period};
  const int idle = (__u32)bpf_get_current_pid_tgid() == 0;
  cpu->ticks++;
  if (idle || !lw_keeps_ip(&event_at(0)->filter, sample.ip) || !identify(&sample)) {
    cpu->ticks_filtered++;
  } else if (!send(ctx, &sample, 0)) {
    cpu->ticks_lost++;
  }
  return 0;
}

// Always returns 1: after a 0, the kernel would not count the trap against the event's limit.
SEC("perf_event")
int on_trap(struct bpf_perf_event_data* ctx) {
  struct lw_cpu* cpu = this_cpu();
  struct lw_sample sample = {.ip = ctx->regs.rip, .addr = ctx->addr};
  if (!cpu || !identify(&sample)) return 1;
  const __u64 site = lw_mix(lw_mix(sample.tid, sample.ip), sample.addr);
  __u64* seen = &burst.sites[site % LW_BURST_SITES];
  if (burst.stacks_left > 0 && *seen != site) {
    *seen = site;
    __sync_fetch_and_add(&burst.stacks_left, -1);
    if (send_with_stack(ctx, &sample)) return 1;
  }
  if (!send(ctx, &sample, 1)) cpu->traps_lost++;
  return 1;
}
