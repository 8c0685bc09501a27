// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Samples whatever runs, without a script: /sys/module/standin/parameters/freerun.
#include <asm/irq_regs.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/uaccess.h>

#include "standin.h"

#define INTERVAL_NS (500 * NSEC_PER_USEC)
#define L3_HITM_LOAD 0x629800842ULL
#define L1_STORE 0x229080144ULL

enum mode { OFF, SANE, NONSENSE };

static int mode = OFF;
static DEFINE_PER_CPU(struct hrtimer, timers);
static DEFINE_PER_CPU(struct standin_batch, batches);

static int sane_ops(struct pt_regs* regs, struct standin_op* ops) {
  return 0;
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
