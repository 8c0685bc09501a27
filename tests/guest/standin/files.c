// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The sysfs folder of a PMU.
#include <linux/slab.h>

#include "standin.h"

#define MAX_FILES 24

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

// NULL if no file is in the directory.
static struct attribute_group* directory(const char* const* const* lists, const char* only_cpu,
                                         const char* name) {
  struct attribute_group* group = kzalloc(sizeof(*group), GFP_KERNEL | __GFP_NOFAIL);
  group->name = strcmp(name, ".") == 0 ? NULL : name;
  group->attrs = kcalloc(MAX_FILES + 1, sizeof(*group->attrs), GFP_KERNEL | __GFP_NOFAIL);
  int count = 0;
  if (!group->name && only_cpu) group->attrs[count++] = text_file("cpus", 4, only_cpu);
  for (; *lists; lists++) {
    for (const char* const* file = *lists; *file && count < MAX_FILES; file++) {
      if (!str_has_prefix(*file, name)) continue;
      const char* base = *file + strlen(name) + 1;
      const char* equals = strchr(base, '=');
      group->attrs[count++] = text_file(base, equals - base, equals + 1);
    }
  }
  return count ? group : NULL;
}

const struct attribute_group** sysfs_files(const char* const* const* lists, const char* only_cpu) {
  static const char* const names[] = {".", "format", "events", "caps", "identification"};
  const struct attribute_group** groups =
      kcalloc(ARRAY_SIZE(names) + 1, sizeof(*groups), GFP_KERNEL | __GFP_NOFAIL);
  for (int i = 0, count = 0; i < ARRAY_SIZE(names); i++) {
    groups[count] = directory(lists, only_cpu, names[i]);
    if (groups[count]) count++;
  }
  return groups;
}
