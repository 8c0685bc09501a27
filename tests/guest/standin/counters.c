// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Puts events on counters. When they do not all fit, the kernel multiplexes them.
#include "standin.h"

struct slots {
  struct perf_event* events[MAX_UNITS][MAX_COUNTERS];
};

static DEFINE_PER_CPU(struct slots, slots);

// Whether each event can have a counter of its own, outside `used`. NULL events need none.
static bool assignable(struct perf_event* const* events, int count, unsigned long used) {
  if (count == 0) return true;
  if (!events[0]) return assignable(events + 1, count - 1, used);
  unsigned long usable = events[0]->hw.event_base & ~used;
  int counter;
  for_each_set_bit(counter, &usable, MAX_COUNTERS) {
    if (assignable(events + 1, count - 1, used | BIT(counter))) return true;
  }
  return false;
}

static bool fit(struct perf_event* const* events, int count) {
  const struct perf_event* threshold_owner = NULL;
  for (int i = 0; i < count; i++) {
    if (!events[i] || !(events[i]->hw.flags & USES_LDLAT)) continue;
    if (threshold_owner && threshold_owner->attr.config1 != events[i]->attr.config1) return false;
    threshold_owner = events[i];
  }
  return assignable(events, count, 0);
}

bool group_fits(struct perf_event* event) {
  struct perf_event* group[MAX_COUNTERS] = {event};
  struct perf_event* leader = event->group_leader;
  struct perf_event* sibling;
  int count = 1;
  if (leader == event) return fit(group, count);

  if (leader->pmu == event->pmu) {
    group[count++] = leader;
  } else if (!is_software_event(leader)) {
    return false;
  }
  for_each_sibling_event(sibling, leader) {
    if (sibling->pmu != event->pmu) continue;
    if (count == MAX_COUNTERS) return false;
    group[count++] = sibling;
  }
  return fit(group, count);
}

struct perf_event* running_event(int slot) {
  struct slots* here = this_cpu_ptr(&slots);
  struct perf_event* event = READ_ONCE(here->events[slot / MAX_COUNTERS][slot % MAX_COUNTERS]);
  return event && is_sampling_event(event) && !READ_ONCE(event->hw.state) ? event : NULL;
}

int count_running(void) {
  int count = 0;
  unsigned long flags;
  local_irq_save(flags);
  for (int slot = 0; slot < MAX_UNITS * MAX_COUNTERS; slot++) count += !!running_event(slot);
  local_irq_restore(flags);
  return count;
}

static void start(struct perf_event* event, int flags) {
  WRITE_ONCE(event->hw.state, 0);
}

static void stop(struct perf_event* event, int flags) {
  WRITE_ONCE(event->hw.state, PERF_HES_STOPPED | PERF_HES_UPTODATE);
}

static int add(struct perf_event* event, int flags) {
  struct perf_event** events = this_cpu_ptr(&slots)->events[unit_of(event)->index];
  int slot = 0;
  while (slot < MAX_COUNTERS && events[slot]) slot++;
  if (slot == MAX_COUNTERS) return -ENOSPC;

  stop(event, 0);
  WRITE_ONCE(events[slot], event);
  if (!fit(events, MAX_COUNTERS)) {
    WRITE_ONCE(events[slot], NULL);
    return -ENOSPC;
  }
  event->hw.idx = slot;
  if (flags & PERF_EF_START) start(event, 0);
  perf_event_update_userpage(event);
  return 0;
}

static void del(struct perf_event* event, int flags) {
  stop(event, 0);
  WRITE_ONCE(this_cpu_ptr(&slots)->events[unit_of(event)->index][event->hw.idx], NULL);
  perf_event_update_userpage(event);
}

// The count grows as samples are taken, so it is always up to date.
static void read_count(struct perf_event* event) {}

void set_counter_callbacks(struct pmu* pmu) {
  pmu->add = add;
  pmu->del = del;
  pmu->start = start;
  pmu->stop = stop;
  pmu->read = read_count;
}
