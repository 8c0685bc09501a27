// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Samples whatever runs, without a script: /sys/module/standin/parameters/freerun.
#include <asm/irq_regs.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/uaccess.h>

#include "standin.h"

#define INTERVAL_NS (500 * NSEC_PER_USEC)
#define L1_LOAD 0x229080142ULL
#define L3_HITM_LOAD 0x629800842ULL
#define L1_STORE 0x229080144ULL
#define TRACKED_LINES 1024

enum mode { OFF, SANE, NONSENSE };

static int mode = OFF;
static DEFINE_PER_CPU(struct hrtimer, timers);
static DEFINE_PER_CPU(struct standin_batch, batches);

// For a hash of each line, one more than the CPU that was last seen to write it.
static int writers[TRACKED_LINES];

static u64 register_value(const struct pt_regs* r, int number) {
  const u64 values[] = {r->ax, r->cx, r->dx,  r->bx,  r->sp,  r->bp,  r->si,  r->di,
                        r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
  return values[number];
}

// The next instruction, if it is a 64-bit move or exchange through a bare register. The emulator
// interrupts only after a jump, so that is the first one of a small function.
static int sane_ops(struct pt_regs* regs, struct standin_op* op) {
  enum { EXCHANGE = 0x87, STORE = 0x89, LOAD = 0x8b };
  struct {
    u8 rex, opcode, modrm;
  } code;
  if (copy_from_user_nofault(&code, (const void __user*)regs->ip, sizeof(code))) return 0;
  if (code.opcode != EXCHANGE && code.opcode != STORE && code.opcode != LOAD) return 0;
  if ((code.rex & 0xf8) != 0x48 || code.modrm >> 6 != 0 || (code.modrm & 6) == 4) return 0;

  const u64 address = register_value(regs, (code.rex & 1) << 3 | (code.modrm & 7));
  int* writer = &writers[address / 64 % TRACKED_LINES];
  const int me = smp_processor_id() + 1;
  *op = (struct standin_op){.ip = regs->ip, .addr = address, .data_src = L1_LOAD, .latency = 5};
  if (code.opcode != LOAD) {
    op->data_src = L1_STORE;
    WRITE_ONCE(*writer, me);
  } else if (READ_ONCE(*writer) && READ_ONCE(*writer) != me) {
    op->data_src = L3_HITM_LOAD;
    op->latency = 200;
  }
  return 1;
}

// Loads and stores, as their events promise, but of nothing that the task did.
static int nonsense_ops(struct standin_op* ops) {
  for (int i = 0; i < 2; i++) {
    ops[i] = (struct standin_op){
        .ip = get_random_u64() >> 17,
        .addr = get_random_u64() >> 17,
        .data_src = (get_random_u64() & GENMASK_ULL(45, 5)) | (PERF_MEM_S(OP, LOAD) << i),
        .latency = get_random_u32(),
    };
  }
  return 2;
}

static enum hrtimer_restart on_timer(struct hrtimer* timer) {
  const int now = READ_ONCE(mode);
  if (now == OFF) return HRTIMER_NORESTART;
  struct pt_regs* regs = get_irq_regs();
  if (regs && user_mode(regs)) {
    struct standin_batch* batch = this_cpu_ptr(&batches);
    batch->cpu = smp_processor_id();
    batch->count = now == SANE ? sane_ops(regs, batch->ops) : nonsense_ops(batch->ops);
    if (batch->count) deliver(batch);
  }
  hrtimer_forward_now(timer, INTERVAL_NS);
  return HRTIMER_RESTART;
}

static void start_timer(void* unused) {
  hrtimer_start(this_cpu_ptr(&timers), INTERVAL_NS, HRTIMER_MODE_REL_PINNED_HARD);
}

static int set_mode(const char* text, const struct kernel_param* parameter) {
  static const char* const names[] = {[OFF] = "off", [SANE] = "sane", [NONSENSE] = "nonsense"};
  const int chosen = sysfs_match_string(names, text);
  if (chosen < 0) return chosen;
  WRITE_ONCE(mode, chosen);
  on_each_cpu(start_timer, NULL, true);
  return 0;
}

module_param_call(freerun, set_mode, NULL, NULL, 0200);

void freerun_init(void) {
  int cpu;
  for_each_possible_cpu(cpu) {
    struct hrtimer* timer = per_cpu_ptr(&timers, cpu);
    hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
    timer->function = on_timer;
  }
}
