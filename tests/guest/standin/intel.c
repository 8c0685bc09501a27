// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// PEBS on Skylake, Golden Cove and Gracemont cores.
#include "standin.h"

#define MEM_LOADS_AUX 0x8203
#define MAX_PRECISE 3
// What the weight of an event without a latency holds, where the record has the field at all.
#define MEANINGLESS_LATENCY 0x7777

// The fields that the hardware's record supplies, so that the driver may batch records.
#define BATCHABLE                                                                            \
  (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | \
   PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_IDENTIFIER |   \
   PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_TRANSACTION |                  \
   PERF_SAMPLE_REGS_INTR | ANY_WEIGHT)

struct core {
  u16 loads;
  u16 stores;
  u8 load_counters;
  u8 store_counters;
  u8 other_counters;
  bool datala;    // the driver knows which of the other events are loads and which are stores
  bool adaptive;  // every record has a latency field, and ppp means counter 0
  bool needs_aux;
};

static u16 code_of(const struct perf_event* event) {
  return event->attr.config;
}

static bool has_aux_in_group(struct perf_event* event) {
  struct perf_event* leader = event->group_leader;
  struct perf_event* sibling;
  if (leader == event) return false;
  if (code_of(leader) == MEM_LOADS_AUX) return true;
  for_each_sibling_event(sibling, leader) {
    if (code_of(sibling) == MEM_LOADS_AUX) return true;
  }
  return false;
}

static bool batches_records(const struct perf_event_attr* attr) {
  const u64 batchable = BATCHABLE & ~(attr->use_clockid ? PERF_SAMPLE_TIME : 0);
  const bool wakes_for_each = attr->wakeup_events && !attr->watermark;
  return attr->precise_ip && !attr->freq && !wakes_for_each && !(attr->sample_type & ~batchable);
}

static int accept(const struct model* model, struct perf_event* event) {
  const struct core* core = model->traits;
  const struct perf_event_attr* attr = &event->attr;
  if (attr->precise_ip && !is_sampling_event(event)) return -EINVAL;

  u8 counters = core->other_counters;
  if (code_of(event) == core->stores) counters = core->store_counters;
  if (code_of(event) == core->loads) {
    if (attr->config1 > 0xffff) return -EINVAL;
    if (core->needs_aux && (attr->sample_type & PERF_SAMPLE_DATA_SRC) && !has_aux_in_group(event)) {
      return -ENODATA;
    }
    counters = core->load_counters;
    event->hw.flags |= USES_LDLAT;
  }
  if (core->adaptive && attr->precise_ip == MAX_PRECISE) counters &= 1;
  event->hw.event_base = counters;
  if (batches_records(attr)) event->hw.flags |= LARGE_PEBS;
  return 0;
}

// All that the driver makes of a data-address event: the operation, and whether a store hit L1.
static u64 datala_source(const struct core* core, u16 code, const struct standin_op* op) {
  union perf_mem_data_src source = {.val = PERF_MEM_NA};
  const u8 event = code & 0xff, umask = code >> 8;
  if (!core->datala || code == 0x83d0) return source.val;
  if (event == 0xd0 && (umask & 3) == 2) {
    const bool hit = op->data_src & PERF_MEM_S(LVL, HIT);
    source.mem_op = PERF_MEM_OP_STORE;
    source.mem_lvl = PERF_MEM_LVL_L1 | (hit ? PERF_MEM_LVL_HIT : PERF_MEM_LVL_MISS);
  } else if (event >= 0xd0 && event <= 0xd3) {
    source.mem_op = PERF_MEM_OP_LOAD;
  }
  return source.val;
}

static bool sample(const struct model* model, struct perf_event* event, const struct standin_op* op,
                   struct perf_sample_data* data) {
  const struct core* core = model->traits;
  const u16 code = code_of(event);
  if (!op->event && !is_load(op) && !is_store(op)) return false;
  if (code != (op->event ?: is_load(op) ? core->loads : core->stores)) return false;
  if (excluded(event, op)) return false;
  if (code == core->loads && op->latency <= event->attr.config1) return false;
  if (!event->attr.precise_ip) return true;

  put_address(event, data, op->addr);
  put_source(event, data, op->event ? datala_source(core, code, op) : op->data_src);
  if (code == core->loads || core->adaptive) {
    put_latency(event, data, op->event ? MEANINGLESS_LATENCY : op->latency);
  }
  return true;
}

static const struct core skylake_core = {.loads = 0x01cd,
                                         .stores = 0x82d0,
                                         .load_counters = 0x0f,
                                         .store_counters = 0x0f,
                                         .other_counters = 0x0f,
                                         .datala = true};
static const struct core golden_cove = {.loads = 0x01cd,
                                        .stores = 0x02cd,
                                        .load_counters = 0xfe,
                                        .store_counters = 0x01,
                                        .other_counters = 0x0f,
                                        .datala = true,
                                        .adaptive = true,
                                        .needs_aux = true};
static const struct core gracemont = {.loads = 0x05d0,
                                      .stores = 0x06d0,
                                      .load_counters = 0x03,
                                      .store_counters = 0x3f,
                                      .other_counters = 0x3f,
                                      .adaptive = true};

static const char* const common_files[] = {"format/event=config:0-7",
                                           "format/umask=config:8-15",
                                           "format/edge=config:18",
                                           "format/pc=config:19",
                                           "format/inv=config:23",
                                           "format/cmask=config:24-31",
                                           "format/ldlat=config1:0-15",
                                           "format/offcore_rsp=config1:0-63",
                                           "events/cpu-cycles=event=0x3c",
                                           "events/instructions=event=0xc0",
                                           "events/cache-misses=event=0x2e,umask=0x41",
                                           "caps/max_precise=3",
                                           "caps/branches=32",
                                           NULL};
static const char* const skylake_files[] = {"format/any=config:21",
                                            "format/frontend=config1:0-23",
                                            "events/mem-loads=event=0xcd,umask=0x1,ldlat=3",
                                            "events/mem-stores=event=0xd0,umask=0x82",
                                            "caps/pmu_name=skylake",
                                            NULL};
static const char* const golden_cove_files[] = {
    "format/frontend=config1:0-23", "events/mem-loads=event=0xcd,umask=0x1,ldlat=3",
    "events/mem-loads-aux=event=0x03,umask=0x82", "events/mem-stores=event=0xcd,umask=0x2", NULL};
static const char* const gracemont_files[] = {"events/mem-loads=event=0xd0,umask=0x5,ldlat=3",
                                              "events/mem-stores=event=0xd0,umask=0x6", NULL};
static const char* const sapphire_rapids_name[] = {"caps/pmu_name=sapphire_rapids", NULL};
static const char* const alder_lake_name[] = {"caps/pmu_name=alderlake_hybrid", NULL};

#define INTEL(...) (&(const struct model){.accept = accept, .sample = sample, __VA_ARGS__})

const struct profile intel_profiles[] = {
    {"skylake",
     {INTEL(.name = "cpu", .core = true, .traits = &skylake_core,
            .files = {common_files, skylake_files})}},
    {"sapphire_rapids",
     {INTEL(.name = "cpu", .core = true, .traits = &golden_cove,
            .files = {common_files, golden_cove_files, sapphire_rapids_name})}},
    {"alder_lake",
     {INTEL(.name = "cpu_core", .core = true, .only_cpu = "0", .traits = &golden_cove,
            .files = {common_files, golden_cove_files, alder_lake_name}),
      INTEL(.name = "cpu_atom", .only_cpu = "1", .traits = &gracemont,
            .files = {common_files, gracemont_files, alder_lake_name})}},
    {},
};
