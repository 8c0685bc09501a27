// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// IBS on Zen 3, 4 and 5, beside a core PMU that has no memory events.
#include "standin.h"

// In config.
#define RAW_COUNT 0x07f0ffffULL  // the period, for an event that gives none
#define L3_MISS_ONLY BIT_ULL(16)
#define COUNT_OPS BIT_ULL(19)
// In config1.
#define LDLAT 0xfffULL
#define LOADS_ONLY BIT_ULL(12)
#define STORES_ONLY BIT_ULL(13)
// In config2.
#define SWFILT BIT_ULL(0)

#define LEVELS(names) ((u64)(names) << PERF_MEM_LVL_SHIFT)
#define WITHIN_L3 LEVELS(PERF_MEM_LVL_L1 | PERF_MEM_LVL_LFB | PERF_MEM_LVL_L2 | PERF_MEM_LVL_L3)
#define LEVEL_NUMBER_REMOTE_AND_HOPS (GENMASK_ULL(37, 33) | GENMASK_ULL(45, 43))

struct ibs {
  bool zen4;  // reports HITM, and has l3missonly
  bool ldlat;
  bool swfilt_ldst;
};

// Both capabilities belong to drivers that are recent enough to filter in software.
static bool has_swfilt(const struct ibs* ibs) {
  return ibs->ldlat || ibs->swfilt_ldst;
}

static int check_filters(const struct ibs* ibs, const struct perf_event_attr* attr) {
  const u64 ldlat = ibs->ldlat ? attr->config1 & LDLAT : 0;
  if (ldlat && (ldlat < 128 || ldlat > 2048)) return -EINVAL;
  if (attr->exclude_host || attr->exclude_guest || attr->exclude_idle) return -EINVAL;
  const bool needs_swfilt = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
                            (ibs->swfilt_ldst && (attr->config1 & (LOADS_ONLY | STORES_ONLY)));
  return needs_swfilt && !(has_swfilt(ibs) && (attr->config2 & SWFILT)) ? -EINVAL : 0;
}

static int accept_ibs(const struct model* model, struct perf_event* event) {
  const struct ibs* ibs = model->traits;
  struct perf_event_attr* attr = &event->attr;
  if (attr->config & ~(RAW_COUNT | COUNT_OPS | (ibs->zen4 ? L3_MISS_ONLY : 0))) return -EINVAL;
  if (has_branch_stack(event)) return -EOPNOTSUPP;
  // The period comes from one place or the other.
  if (!attr->sample_period == !(attr->config & RAW_COUNT)) return -EINVAL;
  if (!attr->sample_period) attr->sample_period = (attr->config & 0xffff) << 4;
  if (!attr->freq && has_swfilt(ibs) && attr->sample_period < 0x90) return -EINVAL;
  event->hw.sample_period = max(attr->sample_period & ~0xfULL, 0x10ULL);
  event->hw.event_base = 1;
  return check_filters(ibs, attr);
}

static bool filtered_out(const struct ibs* ibs, const struct perf_event* event,
                         const struct standin_op* op) {
  const struct perf_event_attr* attr = &event->attr;
  const u64 ldlat = ibs->ldlat ? attr->config1 & LDLAT : 0;
  const u64 wanted = ibs->swfilt_ldst ? attr->config1 & (LOADS_ONLY | STORES_ONLY) : 0;
  if (excluded(event, op)) return true;
  if (ldlat && op->latency <= ldlat) return true;
  // On Zen 5 the threshold brings l3missonly with it.
  if (ldlat || (attr->config & L3_MISS_ONLY)) {
    if (!is_load(op) || (op->data_src & WITHIN_L3)) return true;
  }
  return wanted && !(wanted & (is_load(op) ? LOADS_ONLY : is_store(op) ? STORES_ONLY : 0));
}

static u64 decoded_source(const struct ibs* ibs, const struct standin_op* op) {
  union perf_mem_data_src source = {.val = op->data_src};
  if (!ibs->zen4) source.mem_snoop = PERF_MEM_SNOOP_NA;
  // Older drivers use the newer fields only for what the mask cannot express.
  if (!KERNEL_FROM(6, 6) && source.mem_lvl) source.val &= ~LEVEL_NUMBER_REMOTE_AND_HOPS;
  return source.val;
}

static bool sample_ibs(const struct model* model, struct perf_event* event,
                       const struct standin_op* op, struct perf_sample_data* data) {
  const struct ibs* ibs = model->traits;
  if (filtered_out(ibs, event, op)) return false;
  if (!KERNEL_FROM(6, 1)) return true;

  data->data_src.val = PERF_MEM_NA;
  if (!is_load(op) && !is_store(op)) return true;
  put_source(event, data, decoded_source(ibs, op));
  if (op->addr) put_address(event, data, op->addr);
  if (is_load(op) && !(op->data_src & PERF_MEM_S(LVL, L1))) put_latency(event, data, op->latency);
  return true;
}

static int accept_core(const struct model* model, struct perf_event* event) {
  event->hw.event_base = 0x3f;
  return event->attr.precise_ip ? -EOPNOTSUPP : 0;
}

static bool sample_nothing(const struct model* model, struct perf_event* event,
                           const struct standin_op* op, struct perf_sample_data* data) {
  return false;
}

static const char* const core_files[] = {
    "format/event=config:0-7,32-35",  "format/umask=config:8-15",  "format/edge=config:18",
    "format/inv=config:23",           "format/cmask=config:24-31", "events/cpu-cycles=event=0x76",
    "events/instructions=event=0xc0", "caps/max_precise=0",        NULL};
static const char* const zen3_files[] = {"format/cnt_ctl=config:19", NULL};
static const char* const zen4_files[] = {"format/cnt_ctl=config:19", "format/l3missonly=config:16",
                                         "caps/zen4_ibs_extensions=1", NULL};
static const char* const swfilt_files[] = {"format/swfilt=config2:0", NULL};
static const char* const ldlat_files[] = {"format/ldlat=config1:0-11", "caps/ldlat=1", NULL};
static const char* const ldst_files[] = {"format/ldop=config1:12", "format/stop=config1:13",
                                         "caps/swfilt_ldst=1", NULL};

static const struct model core = {.name = "cpu",
                                  .core = true,
                                  .files = {core_files},
                                  .accept = accept_core,
                                  .sample = sample_nothing};

#define IBS(is_zen4, has_ldlat, has_ldst, ...)                \
  (&(const struct model){.name = "ibs_op",                    \
                         .cpu_wide_only = !KERNEL_FROM(6, 2), \
                         .files = {__VA_ARGS__},              \
                         .accept = accept_ibs,                \
                         .sample = sample_ibs,                \
                         .traits = &(const struct ibs){is_zen4, has_ldlat, has_ldst}})

const struct profile amd_profiles[] = {
    {"zen3", {&core, IBS(false, false, false, zen3_files)}},
    {"zen4", {&core, IBS(true, false, false, zen4_files)}},
    {"zen5", {&core, IBS(true, false, false, zen4_files)}},
    {"zen5_ldlat", {&core, IBS(true, true, false, zen4_files, swfilt_files, ldlat_files)}},
    {"zen5_ldst", {&core, IBS(true, false, true, zen4_files, swfilt_files, ldst_files)}},
    {"zen5_ldlat_ldst",
     {&core, IBS(true, true, true, zen4_files, swfilt_files, ldlat_files, ldst_files)}},
    {},
};
