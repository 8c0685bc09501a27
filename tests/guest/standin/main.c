// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Registers the PMUs of one processor, with their sysfs files.
#include <linux/module.h>
#include <linux/slab.h>

#include "standin.h"

#define MAX_FILES 24

static char* profile_name = "";
module_param_named(profile, profile_name, charp, 0444);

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

// A hybrid's PMU lists only those of its CPUs that are online.
static ssize_t show_cpus(struct device* device, struct device_attribute* file, char* page) {
  const char* cpu = container_of(file, struct perf_pmu_events_attr, attr)->event_str;
  return sprintf(page, "%s\n", cpu_online(simple_strtol(cpu, NULL, 10)) ? cpu : "");
}

static struct attribute* text_file(const char* name, size_t length, const char* text) {
  struct perf_pmu_events_attr* file = kzalloc(sizeof(*file), GFP_KERNEL | __GFP_NOFAIL);
  sysfs_attr_init(&file->attr.attr);
  file->attr.attr.name = kmemdup_nul(name, length, GFP_KERNEL | __GFP_NOFAIL);
  file->attr.attr.mode = 0444;
  file->attr.show = strcmp(name, "cpus") == 0 ? show_cpus : perf_event_sysfs_show;
  file->event_str = text;
  return &file->attr.attr;
}

// NULL if the model has no file in the directory.
static struct attribute_group* directory(const struct model* model, const char* name) {
  struct attribute_group* group = kzalloc(sizeof(*group), GFP_KERNEL | __GFP_NOFAIL);
  group->name = name;
  group->attrs = kcalloc(MAX_FILES + 1, sizeof(*group->attrs), GFP_KERNEL | __GFP_NOFAIL);
  int count = 0;
  if (!name && model->only_cpu) group->attrs[count++] = text_file("cpus", 4, model->only_cpu);
  for (int list = 0; name && model->files[list]; list++) {
    for (const char* const* file = model->files[list]; *file && count < MAX_FILES; file++) {
      if (!str_has_prefix(*file, name)) continue;
      const char* base = *file + strlen(name) + 1;
      const char* equals = strchr(base, '=');
      group->attrs[count++] = text_file(base, equals - base, equals + 1);
    }
  }
  return count ? group : NULL;
}

static int register_unit(int index, const struct model* model) {
  static const char* const directories[] = {NULL, "format", "events", "caps"};
  static const struct attribute_group* groups[MAX_UNITS][ARRAY_SIZE(directories) + 1];
  for (int i = 0, count = 0; i < ARRAY_SIZE(directories); i++) {
    groups[index][count] = directory(model, directories[i]);
    if (groups[index][count]) count++;
  }

  struct unit* unit = &units[index];
  unit->model = model;
  unit->index = index;
  unit->pmu = (struct pmu){
      .module = THIS_MODULE,
      .attr_groups = groups[index],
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

static const struct profile* find_profile(const struct profile* row) {
  while (row->name && strcmp(row->name, profile_name) != 0) row++;
  return row->name ? row : NULL;
}

// There is no exit function: a guest keeps its processor until it is switched off.
static int __init standin_init(void) {
  const struct profile* profile = find_profile(intel_profiles) ?: find_profile(amd_profiles);
  if (!profile && *profile_name) return -EINVAL;
  if (!boot_cpu_has(X86_FEATURE_HYPERVISOR)) return -ENODEV;

  // From here on the kernel points into this module, which a failed load would free.
  int error = stale_code_init() ?: deliver_init() ?: device_init() ?: freerun_init();
  for (int i = 0; !error && profile && i < MAX_UNITS && profile->models[i]; i++) {
    error = register_unit(i, profile->models[i]);
  }
  if (error) panic("standin: cannot register: %d", error);
  return 0;
}

module_init(standin_init);
MODULE_DESCRIPTION("A stand-in memory PMU for linewatch's test guests");
MODULE_LICENSE("Dual BSD/GPL");
