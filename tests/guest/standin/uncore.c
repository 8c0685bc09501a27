// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Memory controllers and caches that only count. A line "PMU SOCKET CONFIG COUNT" in the parameter
// `traffic` adds to every event that is open on that box, so one opened twice counts twice.
#include <linux/module.h>
#include <linux/slab.h>

#include "standin.h"

#define LIST(...) ((const char* const[]){__VA_ARGS__, NULL})
#define IN_MIB(event) "events/" event ".scale=6.103515625e-5", "events/" event ".unit=MiB"

#define IMC_FORMAT "format/event=config:0-7", "format/umask=config:8-15"
#define IMC(cpus, reads, writes)                                      \
  LIST("./cpumask=" cpus, IMC_FORMAT, "events/cas_count_read=" reads, \
       "events/cas_count_write=" writes, IN_MIB("cas_count_read"), IN_MIB("cas_count_write"))
#define SPR_IMC IMC("0-1", "event=0x05,umask=0xcf", "event=0x05,umask=0xf0")
#define FREE_RUNNING(cpus)                                                      \
  LIST("./cpumask=" cpus, IMC_FORMAT, "events/data_read=event=0xff,umask=0x20", \
       "events/data_write=event=0xff,umask=0x30", IN_MIB("data_read"), IN_MIB("data_write"))
#define UMC LIST("./cpumask=0", "format/event=config:0-7", "format/rdwrmask=config:8-9")
#define DF LIST("./cpumask=0", "format/event=config:0-7,32-37", "format/umask=config:8-15,24-27")
#define HISI(cpu, ...) LIST("./cpumask=" cpu, "format/event=config:0-7", __VA_ARGS__)
#define DDRC_V1(cpu) HISI(cpu, "events/flux_wr=config=0x00", "events/flux_rd=config=0x01")
#define DDRC_V2(cpu) HISI(cpu, "events/flux_wr=config=0x83", "events/flux_rd=config=0x84")

static const struct box {
  const char* profile;
  const char* name;
  const char* const* files;
} boxes[] = {
    {"sapphire_rapids", "uncore_imc_0", SPR_IMC},
    {"sapphire_rapids", "uncore_imc_1", SPR_IMC},
    {"sapphire_rapids", "uncore_imc_free_running_0", FREE_RUNNING("0-1")},
    {"alder_lake", "uncore_imc_0", LIST("./cpumask=0", IMC_FORMAT)},
    {"alder_lake", "uncore_imc_free_running_0", FREE_RUNNING("0")},
    {"zen5", "amd_umc_0", UMC},
    {"zen5", "amd_umc_1", UMC},
    {"zen5", "amd_df", DF},
    {"neoverse", "hisi_sccl1_ddrc0_1", DDRC_V2("0")},
    {"neoverse", "hisi_sccl3_ddrc1", DDRC_V1("1")},
    {"neoverse", "hisi_sccl1_l3c0",
     HISI("0", "events/l3c_ref=config=0xb8", "events/l3c_hit=config=0x48")},
    {"neoverse", "hisi_sccl3_hha2",
     HISI("1", "events/rx_outer=config=0x01", "events/rx_sccl=config=0x02")},
};

static LIST_HEAD(counting);
static DEFINE_RAW_SPINLOCK(lock);

static int add_traffic(const char* line, const struct kernel_param* parameter) {
  char name[40];
  int socket;
  u64 config;
  u64 count;
  if (sscanf(line, "%39s %d %llx %llu", name, &socket, &config, &count) != 4) return -EINVAL;
  struct perf_event* event;
  raw_spin_lock_irq(&lock);
  list_for_each_entry(event, &counting, active_entry) {
    if (strcmp(event->pmu->name, name) == 0 && event->attr.config == config &&
        topology_physical_package_id(event->cpu) == socket) {
      local64_add(count, &event->count);
    }
  }
  raw_spin_unlock_irq(&lock);
  return 0;
}
module_param_call(traffic, add_traffic, NULL, NULL, 0200);

static int event_init(struct perf_event* event) {
  if (event->attr.type != event->pmu->type) return -ENOENT;
  return event->cpu < 0 || is_sampling_event(event) ? -EINVAL : 0;
}

static int add(struct perf_event* event, int flags) {
  raw_spin_lock(&lock);
  list_add(&event->active_entry, &counting);
  raw_spin_unlock(&lock);
  return 0;
}

static void del(struct perf_event* event, int flags) {
  raw_spin_lock(&lock);
  list_del_init(&event->active_entry);
  raw_spin_unlock(&lock);
}

static void start_or_stop(struct perf_event* event, int flags) {}
static void read_count(struct perf_event* event) {}

int uncore_init(const char* profile) {
  int error = 0;
  for (const struct box* box = boxes; !error && box < boxes + ARRAY_SIZE(boxes); box++) {
    if (strcmp(box->profile, profile) != 0) continue;
    struct pmu* pmu = kzalloc(sizeof(*pmu), GFP_KERNEL | __GFP_NOFAIL);
    pmu->module = THIS_MODULE;
    pmu->attr_groups = sysfs_files((const char* const* const[]){box->files, NULL}, NULL);
    pmu->capabilities = PERF_PMU_CAP_NO_EXCLUDE;
    pmu->task_ctx_nr = perf_invalid_context;
    pmu->event_init = event_init;
    pmu->add = add;
    pmu->del = del;
    pmu->start = pmu->stop = start_or_stop;
    pmu->read = read_count;
    error = perf_pmu_register(pmu, box->name, -1);
  }
  return error;
}
