// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Classifies, filters and counts a PEBS or IBS sample, in the NMI that delivered it.
#pragma once

#include "program.bpf.h"
#include "table.h"

#if defined(__TARGET_ARCH_x86)
#define SAMPLED_IP(ctx) ((ctx)->regs.rip)
// By this bit of the saved flags, drivers say that the ip is the access's own.
#define IS_EXACT(ctx) ((*(volatile __u64*)&(ctx)->regs.eflags & 1 << 3) != 0)
// x86 keeps stores in order, and a locked one would wait for the table's cache misses.
#define LEAVE(sequence)              \
  __asm__ volatile("" ::: "memory"); \
  ++*(volatile __u64*)(sequence)
#else
#define SAMPLED_IP(ctx) ((ctx)->regs.pc)
#define IS_EXACT(ctx) 0
#define LEAVE(sequence) __sync_fetch_and_add(sequence, 1)
#endif

// Two for each CPU: one is written while user space drains the other.
MAPPED_ARRAY(tables, struct lw_table, 1);

__noinline __u64 find_event(__u32 type, __u64 event_config) {
  __u32 i = 0;
  for (; i + 1 < config.event_count && i < LW_MAX_EVENTS; i++) {
    if (config.events[i].type == type && config.events[i].config == event_config) break;
  }
  return i;
}

// A probe read costs much the same for twenty words as for one. So we copy a kernel struct's start,
// up to the last member that we need, and WORD takes a member from there if it fits.
#define OFFSET(pointer, member) bpf_core_field_offset((pointer)->member)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define COPY_START(copy, pointer, last_offset) \
  bpf_core_read(copy, (last_offset) < sizeof(copy) ? (last_offset) + 8 : sizeof(copy), pointer)
#define WORD(copy, pointer, member)                                             \
  (OFFSET(pointer, member) < sizeof(copy) ? (copy)[OFFSET(pointer, member) / 8] \
                                          : (__u64)BPF_CORE_READ(pointer, member))

static __always_inline void read_data(struct bpf_perf_event_data* ctx,
                                      struct perf_sample_data* data, const struct lw_event* event,
                                      struct lw_sample* sample) {
  struct perf_sample_data___5_10* old = (void*)data;
  const int is_old = !bpf_core_field_exists(data->weight.full);
  const int has_flags = bpf_core_field_exists(data->sample_flags);
  __u64 last = is_old ? OFFSET(old, weight) : OFFSET(data, weight.full);
  last = LARGER(last, OFFSET(data, data_src.val));
  if (has_flags) last = LARGER(last, OFFSET(data, sample_flags));
  __u64 start[16];
  COPY_START(start, data, last);

  // A field without its flag is stack garbage. Kernels that have no flags clear the fields.
  const __u64 filled = has_flags ? WORD(start, data, sample_flags) : ~0ULL;
  __u64 data_src = LW_SRC_OP_NA;
  if (filled & PERF_SAMPLE_DATA_SRC) data_src = WORD(start, data, data_src.val);
  sample->data_src = (data_src & ~event->implied_mask) | event->implied_bits;
  if (filled & PERF_SAMPLE_ADDR) sample->addr = ctx->addr;
  if (filled & PERF_SAMPLE_WEIGHT_TYPE && event->fields & LW_HAS_LATENCY) {
    // Drivers write the low half only. The rest may be whatever was on the stack.
    const __u32 latency = is_old ? WORD(start, old, weight) : WORD(start, data, weight.full);
    sample->latency = latency * (lw_op_of(sample->data_src) & LW_OP_LOAD);
  }
}

// Reads what the driver measured, and returns whether the event's filter keeps it.
static __always_inline int read_sample(struct bpf_perf_event_data* ctx, struct lw_sample* sample) {
  // The context really is this struct, and probe reads get past the verifier's view of it.
  struct bpf_perf_event_data_kern* kern = (void*)ctx;
  __u64 start[3];
  COPY_START(start, kern, LARGER(OFFSET(kern, data), OFFSET(kern, event)));
  __u64 index = 0;
  if (config.event_count > 1) {
    // The start of an attr is fixed for good.
    struct {
      __u32 type, size;
      __u64 config;
    } attr;
    struct perf_event* source = (void*)WORD(start, kern, event);
    bpf_core_read(&attr, sizeof(attr), &source->attr);
    index = find_event(attr.type, attr.config);
  }
  if (index >= LW_MAX_EVENTS) return 0;
  const struct lw_event* event = event_at(index);
  read_data(ctx, (void*)WORD(start, kern, data), event, sample);
  sample->ip = SAMPLED_IP(ctx);
  sample->period = ctx->sample_period;
  sample->event = event->index;
  return lw_keeps(&event->filter, sample);
}

static __always_inline void count_sample(struct bpf_perf_event_data* ctx, struct lw_cpu* cpu,
                                         struct lw_table* table) {
  struct lw_sample sample = {};
  table->taken++;
  if (!read_sample(ctx, &sample) || !identify(&sample)) {
    table->filtered++;
    return;
  }
  __u64 kept = offer(cpu, &sample);
  LW_OPAQUE(kept);
  if (slots.strict && !(kept & ~LW_DETAILED)) {
    table->filtered++;
    return;
  }
  const __u64 sample_class = lw_classify(sample.data_src, sample.addr);
  if (!lw_count(table, &sample, sample_class, kept)) return;
  if (!(kept & LW_DETAILED) && (!sample.addr || !lw_op_of(sample.data_src))) return;
  struct lw_entry* entry = lw_record(table, &sample, sample_class, kept);
  // An address of 0 clears the code: any other instruction would lend the access its size.
  const int is_exact = IS_EXACT(ctx);
  if (entry) read_memory(entry->code, sizeof(entry->code), is_exact ? sample.ip : 0);
}

static __always_inline void take_sample(struct bpf_perf_event_data* ctx) {
  struct lw_cpu* cpu = this_cpu();
  if (!cpu) return;
  // Locked, so that user space sees it before we choose a table.
  __sync_fetch_and_add(&cpu->sequence, 1);
  const __u32 index = bpf_get_smp_processor_id() * 2 + (*(volatile __u64*)&cpu->active & 1);
  struct lw_table* table = bpf_map_lookup_elem(&tables, &index);
  if (table) count_sample(ctx, cpu, table);
  LEAVE(&cpu->sequence);
}

SEC("perf_event")
int on_memory_sample(struct bpf_perf_event_data* ctx) {
  take_sample(ctx);
  return 0;
}
