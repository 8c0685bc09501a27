// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// A stand-in for the drivers of PEBS, IBS, SPE and memory controllers. For emulated test guests
// only.
#pragma once

#include <linux/perf_event.h>
#include <linux/version.h>

#include "device.h"

#define KERNEL_FROM(major, minor) (LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))

#if KERNEL_FROM(5, 12)
#define ANY_WEIGHT PERF_SAMPLE_WEIGHT_TYPE
#else
#define ANY_WEIGHT PERF_SAMPLE_WEIGHT
#endif

#define MAX_COUNTERS 8
#define MAX_UNITS 2

// What one PMU shows and does.
struct model {
  const char* name;
  bool core;             // takes the type PERF_TYPE_RAW
  const char* only_cpu;  // on a hybrid
  bool cpu_wide_only;
  // Lists of sysfs files, each "directory/name=text". Every list ends with NULL.
  const char* const* files[5];
  // Refuses what the driver refuses. Sets hw.event_base to the mask of the usable counters.
  int (*accept)(const struct model* model, struct perf_event* event);
  // Whether the event samples the operation; if so, fills in what the driver would.
  bool (*sample)(const struct model* model, struct perf_event* event, const struct standin_op* op,
                 struct perf_sample_data* data);
  const void* traits;
};

struct profile {
  const char* name;
  const struct model* models[MAX_UNITS];
};

// Each ends with an empty row.
extern const struct profile intel_profiles[];
extern const struct profile amd_profiles[];

struct unit {
  struct pmu pmu;
  const struct model* model;
  int index;
};

static inline struct unit* unit_of(const struct perf_event* event) {
  return container_of(event->pmu, struct unit, pmu);
}

// In hw.flags.
#define LARGE_PEBS 1  // records are batched
#define USES_LDLAT 2  // needs the core's one threshold register

static inline bool is_load(const struct standin_op* op) {
  return op->data_src & PERF_MEM_S(OP, LOAD);
}

static inline bool is_store(const struct standin_op* op) {
  return op->data_src & PERF_MEM_S(OP, STORE);
}

static inline bool in_kernel(const struct standin_op* op) {
  return (s64)op->ip < 0;
}

static inline bool excluded(const struct perf_event* event, const struct standin_op* op) {
  return in_kernel(op) ? event->attr.exclude_kernel : event->attr.exclude_user;
}

// counters.c: which events are on the hardware.
void set_counter_callbacks(struct pmu* pmu);
bool group_fits(struct perf_event* event);
// The event in one of this CPU's MAX_UNITS * MAX_COUNTERS slots, if it is sampling now.
struct perf_event* running_event(int slot);
int count_running(void);

// deliver.c: from an operation to the kernel's overflow code.
int deliver_init(void);
// Returns the number of samples taken, or -errno. The caller may not change CPU meanwhile.
int deliver(const struct standin_batch* batch);
// Each sets its field only if the event asks for it.
void put_address(const struct perf_event* event, struct perf_sample_data* data, u64 address);
void put_source(const struct perf_event* event, struct perf_sample_data* data, u64 source);
void put_latency(const struct perf_event* event, struct perf_sample_data* data, u32 latency);

// access.c: what the instruction at regs->ip will do to memory, and where; 0 for nothing.
enum { ACCESS_LOAD = 1, ACCESS_STORE = 2, ACCESS_LOCKED = 4 };
int next_access(const struct pt_regs* regs, u64* address);

// files.c: `lists` are as in struct model, and "." is the PMU's own directory.
const struct attribute_group** sysfs_files(const char* const* const* lists, const char* only_cpu);

// spe.c: as deliver and count_running, but -ENODEV on another processor.
int spe_init(void);
int spe_deliver(const struct standin_batch* batch);
int spe_running(void);

int units_init(const char* profile);
int uncore_init(const char* profile);
int device_init(void);
int freerun_init(void);
int stale_code_init(void);
