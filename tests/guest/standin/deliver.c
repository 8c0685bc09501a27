// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Hands operations to the kernel's overflow code, from a real NMI.
#include <asm/apic.h>
#include <asm/nmi.h>
#include <asm/sync_core.h>
#include <linux/kprobes.h>
#include <linux/sched/task_stack.h>

#include "standin.h"

#define POISON 0xa5
// About what the 64 KiB buffer of large PEBS holds.
#define RECORDS_PER_INTERRUPT 1000
// The imagined rate of every event, from which a frequency gets its period.
#define EVENTS_PER_SECOND 16000000
#define NMI_TIMEOUT_NS (30 * NSEC_PER_SEC)

#if KERNEL_FROM(6, 1)
#define MARK_FILLED(data, field) ((data)->sample_flags |= (field))
#else
#define MARK_FILLED(data, field)
#endif

typedef int (*sample_sink)(struct perf_event*, struct perf_sample_data*, struct pt_regs*);
static sample_sink overflow;  // runs the BPF program
static sample_sink output;    // does not

struct request {
  const struct standin_batch* batch;
  int taken;
  bool done;
};

static DEFINE_PER_CPU(struct request*, pending);

void put_address(const struct perf_event* event, struct perf_sample_data* data, u64 address) {
  if (!(event->attr.sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR))) return;
  data->addr = address;
  MARK_FILLED(data, PERF_SAMPLE_ADDR);
}

void put_source(const struct perf_event* event, struct perf_sample_data* data, u64 source) {
  if (!(event->attr.sample_type & PERF_SAMPLE_DATA_SRC)) return;
  data->data_src.val = source;
  MARK_FILLED(data, PERF_SAMPLE_DATA_SRC);
}

void put_latency(const struct perf_event* event, struct perf_sample_data* data, u32 latency) {
  if (!(event->attr.sample_type & ANY_WEIGHT)) return;
  // Of WEIGHT_STRUCT, drivers can be relied on to write only the low half.
  const u64 wide = latency;
  const bool plain = event->attr.sample_type & PERF_SAMPLE_WEIGHT;
  memcpy(&data->weight, &wide, plain ? sizeof(wide) : sizeof(latency));
  MARK_FILLED(data, ANY_WEIGHT);
}

// The kernel's own estimate for a frequency is of no use: it runs away, as a script does not slow
// down when the period grows.
static u64 current_period(struct perf_event* event) {
  if (event->attr.freq) {
    event->hw.sample_period = max(EVENTS_PER_SECOND / event->attr.sample_freq, 1ULL);
  }
  return event->hw.sample_period;
}

static bool take_sample(struct perf_event* event, const struct standin_op* op,
                        const struct pt_regs* interrupted) {
  const struct model* model = unit_of(event)->model;
  const u64 period = op->period ?: current_period(event);
  struct perf_sample_data data;
  memset(&data, POISON, sizeof(data));
  barrier_data(&data);
  perf_sample_data_init(&data, 0, period);
  if (!model->sample(model, event, op, &data)) return false;

  struct pt_regs regs = *interrupted;
  regs.ip = op->ip;
  regs.cs = in_kernel(op) ? __KERNEL_CS : __USER_CS;
  regs.flags |= PERF_EFLAGS_EXACT;
  event->hw.last_period = period;
  local64_add(period, &event->count);

  if ((event->hw.flags & LARGE_PEBS) && ++event->hw.last_tag % RECORDS_PER_INTERRUPT != 0) {
    output(event, &data, &regs);
  } else if (overflow(event, &data, &regs)) {
    event->pmu->stop(event, 0);
  }
  return true;
}

static int on_nmi(unsigned int type, struct pt_regs* regs) {
  struct request* request = this_cpu_xchg(pending, NULL);
  if (!request) return NMI_DONE;

  const struct standin_batch* batch = request->batch;
  for (int slot = 0; slot < MAX_UNITS * MAX_COUNTERS; slot++) {
    if (!running_event(slot)) continue;
    struct perf_event* event;
    for (int i = 0; i < batch->count && (event = running_event(slot)); i++) {
      const struct standin_op* op = &batch->ops[i];
      const bool entered_kernel = !in_kernel(op) && !user_mode(regs) && current->mm;
      request->taken += take_sample(event, op, entered_kernel ? task_pt_regs(current) : regs);
    }
  }
  smp_store_release(&request->done, true);
  return NMI_HANDLED;
}

static void send_nmi(int cpu) {
#if KERNEL_FROM(6, 6)
  __apic_send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
#else
  apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
#endif
}

int deliver(const struct standin_batch* batch) {
  struct request request = {.batch = batch};
  if (cmpxchg(per_cpu_ptr(&pending, batch->cpu), NULL, &request)) return -EBUSY;
  send_nmi(batch->cpu);
  if (smp_load_acquire(&request.done)) return request.taken;

  const u64 start = ktime_get_mono_fast_ns();
  for (u64 repeats = 1; !smp_load_acquire(&request.done);) {
    const u64 waited = ktime_get_mono_fast_ns() - start;
    if (waited > NMI_TIMEOUT_NS) panic("standin: no NMI on CPU %d", batch->cpu);
    // Now and then the emulator leaves NMIs blocked, or drops one.
    if (waited > repeats * NSEC_PER_SEC && READ_ONCE(per_cpu(pending, batch->cpu))) {
      pr_info("standin: repeating an NMI\n");
      repeats++;
      iret_to_self();
      send_nmi(batch->cpu);
    }
  }
  return request.taken;
}

// The kernel exports neither function, but tells a kprobe where each is.
static sample_sink find_function(const char* name) {
  struct kprobe probe = {.symbol_name = name, .flags = KPROBE_FLAG_DISABLED};
  if (register_kprobe(&probe)) return NULL;
  unregister_kprobe(&probe);
  return (sample_sink)probe.addr;
}

int deliver_init(void) {
  overflow = find_function("perf_event_overflow");
  output = find_function("perf_event_output");
  if (!overflow || !output) return -ENOENT;
  return register_nmi_handler(NMI_LOCAL, on_nmi, 0, "standin");
}
