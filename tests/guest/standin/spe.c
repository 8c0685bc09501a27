// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Arm's SPE on a Neoverse N1: it writes packets to a real AUX buffer, and never runs BPF.
#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timex.h>

#include "standin.h"

// In config.
#define TIMESTAMPS BIT_ULL(0)
#define LOADS BIT_ULL(33)
#define STORES BIT_ULL(34)
#define ANY_FILTER GENMASK_ULL(34, 32)

#define RECORD_BYTES 48
#define LOW_56_BITS GENMASK_ULL(55, 0)

static bool contextless;
module_param(contextless, bool, 0200);

struct trace {
  unsigned long size;
  void* pages[];
};

struct writer {
  struct perf_event* event;  // the one that holds this CPU's unit
  struct perf_output_handle handle;
  struct trace* trace;  // NULL unless a piece is open
  unsigned long used;
};

static DEFINE_PER_CPU(struct writer, writers);
static struct pmu spe;

static void begin_piece(struct writer* writer) {
  writer->trace = perf_aux_output_begin(&writer->handle, writer->event);
  writer->used = 0;
}

// Only now does user space learn of the bytes.
static void end_piece(struct writer* writer, u64 flags) {
  if (!writer->trace) return;
  writer->trace = NULL;
  perf_aux_output_flag(&writer->handle, flags);
  perf_aux_output_end(&writer->handle, writer->used);
}

static void put_bytes(struct writer* writer, const u8* bytes, unsigned long count) {
  for (unsigned long i = 0; i < count; i++) {
    const unsigned long at = (writer->handle.head + writer->used++) % writer->trace->size;
    ((u8*)writer->trace->pages[at / PAGE_SIZE])[at % PAGE_SIZE] = bytes ? bytes[i] : 0;
  }
}

static u8* put_packet(u8* to, u8 header, u64 payload) {
  const int size = 1 << (header >> 4 & 3);
  *to = header;
  memcpy(to + 1, &payload, size);
  return to + 1 + size;
}

static int encode(u8* record, const struct perf_event* event, const struct standin_op* op) {
  u8* to =
      put_packet(record, 0xb0, (op->ip & LOW_56_BITS) | (in_kernel(op) ? 0xa0ULL : 0x80ULL) << 56);
  if (!contextless) to = put_packet(to, 0x64, current->pid);
  to = put_packet(to, is_load(op) || is_store(op) ? 0x49 : 0x48, is_store(op));
  to = put_packet(to, 0x52, 0x16);
  to = put_packet(to, 0x98, op->latency);
  if (op->addr) to = put_packet(to, 0xb2, op->addr & LOW_56_BITS);
  if (is_load(op)) to = put_packet(to, 0x43, op->event);
  if (event->attr.config & TIMESTAMPS) return put_packet(to, 0x71, get_cycles()) - record;
  *to = 1;
  return to + 1 - record;
}

// Returns whether the whole record went in.
static bool put_record(struct writer* writer, const u8* record, unsigned long size) {
  const struct perf_output_handle* handle = &writer->handle;
  // A record never wraps: the buffer's end is padded.
  const unsigned long to_end =
      writer->trace->size - (handle->head + writer->used) % writer->trace->size;
  const unsigned long padding = to_end < size ? to_end : 0;
  const unsigned long room = handle->size - writer->used;
  if (padding + size > room) {
    const unsigned long part = padding ? 0 : room;
    put_bytes(writer, record, part);
    // The kernel then disables the event.
    end_piece(writer, PERF_AUX_FLAG_TRUNCATED | (part ? PERF_AUX_FLAG_PARTIAL : 0));
    return false;
  }
  put_bytes(writer, NULL, padding);
  put_bytes(writer, record, size);
  if (handle->head + writer->used >= handle->wakeup) {
    end_piece(writer, 0);
    begin_piece(writer);
  }
  return true;
}

static bool passes(const struct perf_event* event, const struct standin_op* op) {
  const u64 filter = event->attr.config & ANY_FILTER;
  const u64 kind = is_load(op) ? LOADS : is_store(op) ? STORES : 0;
  return !excluded(event, op) && (!filter || filter & kind) && op->latency >= event->attr.config2;
}

int spe_deliver(const struct standin_batch* batch) {
  if (!spe.add) return -ENODEV;
  if (batch->cpu != smp_processor_id()) return -EINVAL;
  struct writer* writer = this_cpu_ptr(&writers);
  if (batch->patient && !writer->trace) return -EAGAIN;
  int taken = 0;
  for (int i = 0; i < batch->count && writer->trace; i++) {
    u8 record[RECORD_BYTES];
    const struct standin_op* op = &batch->ops[i];
    if (passes(writer->event, op))
      taken += put_record(writer, record, encode(record, writer->event, op));
  }
  return taken;
}

int spe_running(void) {
  return this_cpu_read(writers.trace) != NULL;
}

static int event_init(struct perf_event* event) {
  if (event->attr.type != event->pmu->type) return -ENOENT;
  if (event->attr.exclude_idle) return -EOPNOTSUPP;
  if (event->attr.freq) return -EINVAL;
  if (!event->parent) {
    pr_info("standin: pmu=arm_spe_0 config=%#llx period=%llu cpu=%d task=%d\n", event->attr.config,
            event->attr.sample_period, event->cpu, !!event->hw.target);
  }
  return 0;
}

static void start(struct perf_event* event, int flags) {
  begin_piece(this_cpu_ptr(&writers));
}

static void stop(struct perf_event* event, int flags) {
  end_piece(this_cpu_ptr(&writers), 0);
}

static int add(struct perf_event* event, int flags) {
  struct writer* writer = this_cpu_ptr(&writers);
  if (writer->event) return -EBUSY;
  writer->event = event;
  if (flags & PERF_EF_START) start(event, 0);
  return 0;
}

static void del(struct perf_event* event, int flags) {
  stop(event, 0);
  this_cpu_write(writers.event, NULL);
}

static void read_count(struct perf_event* event) {}

static void* setup_aux(struct perf_event* event, void** pages, int count, bool overwrite) {
  if (count < 2 || overwrite) return NULL;
  struct trace* trace = kzalloc(struct_size(trace, pages, count), GFP_KERNEL | __GFP_NOFAIL);
  trace->size = count * PAGE_SIZE;
  memcpy(trace->pages, pages, count * sizeof(*pages));
  return trace;
}

static void free_aux(void* trace) {
  kfree(trace);
}

static const char* const files[] = {"./cpumask=0-1",
                                    "format/ts_enable=config:0",
                                    "format/pa_enable=config:1",
                                    "format/jitter=config:16",
                                    "format/branch_filter=config:32",
                                    "format/load_filter=config:33",
                                    "format/store_filter=config:34",
                                    "format/event_filter=config1:0-63",
                                    "format/min_latency=config2:0-11",
                                    "caps/min_interval=1024",
                                    NULL};
static const char* const registers[] = {"identification/midr_el1=0x00000000413fd0c1", NULL};

int spe_init(void) {
  int cpu;
  for_each_present_cpu(cpu) {
    if (!IS_ENABLED(CONFIG_X86)) break;  // an arm64 kernel has these files
    struct kobject* folder = kobject_create_and_add("regs", &get_cpu_device(cpu)->kobj);
    if (!folder || sysfs_create_groups(
                       folder, sysfs_files((const char* const* const[]){registers, NULL}, NULL))) {
      return -ENOMEM;
    }
  }
  spe = (struct pmu){
      .module = THIS_MODULE,
      .attr_groups = sysfs_files((const char* const* const[]){files, NULL}, NULL),
      .capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE,
      .task_ctx_nr = perf_sw_context,
      .event_init = event_init,
      .add = add,
      .del = del,
      .start = start,
      .stop = stop,
      .read = read_count,
      .setup_aux = setup_aux,
      .free_aux = free_aux,
  };
  return perf_pmu_register(&spe, "arm_spe_0", -1);
}
