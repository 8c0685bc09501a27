// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Samples whatever runs, without a script: /sys/module/standin/parameters/freerun.
// The emulator interrupts only after a jump, so a timer merely starts a walk of single steps, and
// the instructions on that walk are the samples. A step that hits a watchpoint crashes the emulated
// machine, so use none with this.
#include <asm/irq_regs.h>
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/kdebug.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/random.h>
#include <uapi/asm/debugreg.h>

#include "standin.h"

#define INTERVAL_NS (2 * NSEC_PER_MSEC)
#define MEAN_STEPS 16
#define LINE_BITS 14

#define L1_LOAD 0x229080142ULL
#define L3_LOAD 0x629080842ULL
#define L3_HITM_LOAD 0x629800842ULL
#define L1_STORE 0x229080144ULL
#define L1_MISSING_STORE 0x229080184ULL
#define IBS_MISSING_STORE 0x1e29080024ULL

enum mode { OFF, SANE, NONSENSE };

static int mode = OFF;
static DEFINE_PER_CPU(struct hrtimer, timers);
static DEFINE_PER_CPU(struct standin_batch, batches);

// The caches, as far as the walks have seen them. A line that is not here is nobody else's.
struct line {
  u64 physical;
  u8 holders;  // a mask of CPUs
  bool modified;
};

static struct line lines[1 << LINE_BITS];
static DEFINE_RAW_SPINLOCK(lines_lock);

// The line's state before this CPU's access.
static struct line touch(u64 address, bool writes) {
  const u8 me = BIT(smp_processor_id());
  struct line before = {.holders = me};
  struct page* page;
  if (!get_user_page_fast_only(address, 0, &page)) return before;
  before.physical = PFN_PHYS(page_to_pfn(page)) + (offset_in_page(address) & ~63);
  put_page(page);

  raw_spin_lock(&lines_lock);
  struct line* line = &lines[hash_64(before.physical, LINE_BITS)];
  if (line->physical == before.physical) before = *line;
  *line = (struct line){.physical = before.physical,
                        .holders = writes ? me : me | before.holders,
                        .modified = writes || (before.modified && before.holders == me)};
  raw_spin_unlock(&lines_lock);
  return before;
}

static int sane_ops(const struct pt_regs* regs, struct standin_op* ops) {
  const bool ibs = boot_cpu_data.x86_vendor == X86_VENDOR_AMD;
  const u8 me = BIT(smp_processor_id());
  struct standin_op op = {.ip = regs->ip, .data_src = PERF_MEM_NA};
  const int kind = next_access(regs, &op.addr);
  ops[0] = op;
  if (!kind) return 1;

  const struct line line = touch(op.addr, kind & ACCESS_STORE);
  int count = 0;
  if (kind & ACCESS_LOAD) {
    const bool hit = line.holders & me;
    op.data_src = hit ? L1_LOAD : line.modified ? L3_HITM_LOAD : L3_LOAD;
    if (kind & ACCESS_LOCKED) op.data_src ^= PERF_MEM_S(LOCK, NA) | PERF_MEM_S(LOCK, LOCKED);
    op.latency = hit ? 5 : line.modified ? 200 : 60;
    ops[count++] = op;
  }
  // IBS calls an update a load.
  if ((kind & ACCESS_STORE) && !(ibs && count)) {
    op.data_src = line.holders == me ? L1_STORE : ibs ? IBS_MISSING_STORE : L1_MISSING_STORE;
    op.latency = 0;
    ops[count++] = op;
  }
  return count;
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

// No debugger runs in a guest, so every step is ours.
static int on_exception(struct notifier_block* block, unsigned long kind, void* data) {
  const struct die_args* args = data;
  struct pt_regs* regs = args->regs;
  if (kind != DIE_DEBUG || !user_mode(regs) || !(current->thread.virtual_dr6 & DR_STEP)) {
    return NOTIFY_DONE;
  }
  struct standin_batch* batch = this_cpu_ptr(&batches);
  batch->cpu = smp_processor_id();
  batch->count = mode == SANE ? sane_ops(regs, batch->ops) : nonsense_ops(batch->ops);
  if (mode != OFF) deliver(batch);
  if (get_random_u32() % MEAN_STEPS == 0) regs->flags &= ~X86_EFLAGS_TF;
  return NOTIFY_STOP;
}

static enum hrtimer_restart on_timer(struct hrtimer* timer) {
  if (READ_ONCE(mode) == OFF) return HRTIMER_NORESTART;
  struct pt_regs* regs = get_irq_regs();
  if (regs && user_mode(regs) && count_running()) regs->flags |= X86_EFLAGS_TF;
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

int freerun_init(void) {
  static struct notifier_block block = {.notifier_call = on_exception};
  int cpu;
  for_each_possible_cpu(cpu) {
    struct hrtimer* timer = per_cpu_ptr(&timers, cpu);
    hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
    timer->function = on_timer;
  }
  return register_die_notifier(&block);
}
