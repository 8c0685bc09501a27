// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Registers the core PMUs of an x86 processor.
#include <linux/module.h>

#include "standin.h"

// As when another driver has reserved the counters.
static bool busy;
module_param(busy, bool, 0200);

static struct unit units[MAX_UNITS];

static bool covers(const struct model* model, int cpu) {
  return !model->only_cpu || simple_strtol(model->only_cpu, NULL, 10) == cpu;
}

#if KERNEL_FROM(6, 2)
static bool skips_cpu(struct pmu* pmu, int cpu) {
  return !covers(container_of(pmu, struct unit, pmu)->model, cpu);
}
#else
static int runs_here(struct perf_event* event) {
  return covers(unit_of(event)->model, smp_processor_id());
}
#endif

static int event_init(struct perf_event* event) {
  const struct perf_event_attr* attr = &event->attr;
  const struct model* model = unit_of(event)->model;
  if (attr->type != event->pmu->type) return -ENOENT;
  if (event->cpu >= 0 && !covers(model, event->cpu)) return -ENOENT;
  if (busy) return -EBUSY;

  int error = model->accept(model, event);
  if (!error && !group_fits(event)) error = -EINVAL;
  if (error || event->parent) return error;

  // The tests read this to learn what was opened.
  pr_info(
      "standin: pmu=%s config=%#llx config1=%#llx config2=%#llx precise=%d leader=%#llx freq=%d "
      "period=%llu cpu=%d task=%d large=%d\n",
      model->name, attr->config, attr->config1, attr->config2, (int)attr->precise_ip,
      event->group_leader == event ? 0 : event->group_leader->attr.config, (int)attr->freq,
      attr->sample_period, event->cpu, !!event->hw.target, !!(event->hw.flags & LARGE_PEBS));
  return 0;
}

static int register_unit(int index, const struct model* model) {
  struct unit* unit = &units[index];
  unit->model = model;
  unit->index = index;
  unit->pmu = (struct pmu){
      .module = THIS_MODULE,
      .attr_groups = sysfs_files(model->files, model->only_cpu),
      .task_ctx_nr = model->cpu_wide_only ? perf_invalid_context : perf_hw_context,
      .event_init = event_init,
  };
#if KERNEL_FROM(6, 2)
  unit->pmu.filter = skips_cpu;
#else
  unit->pmu.filter_match = runs_here;
  if (model->only_cpu) unit->pmu.capabilities |= PERF_PMU_CAP_HETEROGENEOUS_CPUS;
#endif
  set_counter_callbacks(&unit->pmu);
  return perf_pmu_register(&unit->pmu, model->name, model->core ? PERF_TYPE_RAW : -1);
}

static const struct profile* find_profile(const struct profile* row, const char* name) {
  while (row->name && strcmp(row->name, name) != 0) row++;
  return row->name ? row : NULL;
}

int units_init(const char* name) {
  const struct profile* profile =
      find_profile(intel_profiles, name) ?: find_profile(amd_profiles, name);
  int error = stale_code_init() ?: deliver_init() ?: freerun_init();
  for (int i = 0; !error && profile && i < MAX_UNITS && profile->models[i]; i++) {
    error = register_unit(i, profile->models[i]);
  }
  return error;
}
