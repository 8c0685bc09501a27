#include "sources/traces.h"

#include <algorithm>

#include "pmu/sysfs.h"

namespace lw {
namespace {

constexpr uint32_t kNone = -1;

uint64_t read_counter() {
#if defined(__aarch64__)
  uint64_t count = 0;
  __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
  return count;
#else
  return __builtin_ia32_rdtsc();
#endif
}

}  // namespace

// The best of a few, since we may be preempted between the two.
TraceReader::Moment TraceReader::Moment::now() {
  Moment best;
  uint64_t narrowest = UINT64_MAX;
  for (int tries = 0; tries < 3; ++tries) {
    const uint64_t before = read_counter();
    const uint64_t time = std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
    const uint64_t width = read_counter() - before;
    if (width < narrowest) best = {before + width / 2, time};
    narrowest = std::min(narrowest, width);
  }
  return best;
}

TraceReader::TraceReader(Settings settings, CgroupNames& cgroups)
    : settings_(std::move(settings)),
      cgroups_(cgroups),
      lineage_(settings_.pids),
      roster_(settings_.roots.proc, cgroups) {}

const spe::Core& TraceReader::core_of(int cpu) {
  if (!cores_.contains(cpu)) cores_.emplace(cpu, pmu::main_id(settings_.roots, cpu));
  return cores_.at(cpu);
}

// Returns whether the thread is selected.
bool TraceReader::identify(spe::Schedule::Task owner, lw_sample& sample, lw_task& task) {
  const bool is_visible = owner.tid != kNone && owner.tid != 0;
  const Roster::Thread thread = is_visible ? roster_.find(int(owner.tid)) : Roster::Thread{};
  sample.tid = is_visible ? owner.tid : LW_FOREIGN_TASK;
  sample.pid = thread.pid;
  if (!sample.pid) sample.pid = is_visible && owner.pid != kNone ? owner.pid : LW_FOREIGN_TASK;
  // Without its process, an address would be confused with those of other strangers.
  if (sample.pid == LW_FOREIGN_TASK && !lw_is_kernel(sample.addr)) sample.addr = 0;
  sample.cgroup = thread.cgroup;
  task = thread.task;
  if (!settings_.pids.empty() && !lineage_.contains(int(sample.pid))) return false;
  return !settings_.cgroup ||
         is_within(cgroups_.path(sample.cgroup, int(sample.pid)), path_of(*settings_.cgroup));
}

void TraceReader::drain(EventSet& events, const filter::Slots& slots, const lw_filter& filter,
                        Batch& batch, Fates& fates) {
  const std::vector<EventSet::Traced> traces = events.drain_traces();
  batch.changes = events.drain();
  lineage_.follow(batch.changes);
  roster_.follow(batch.changes);

  const Moment now = Moment::now();
  const Moment before = std::exchange(last_, now);
  const double pace = double(now.time - before.time) / double(now.count - before.count + 1);
  for (const auto& [cpu, period, haul] : traces) {
    fates.taken += haul.operations.size() + haul.damaged;
    fates.damaged += haul.damaged;
    fates.overflows += haul.overflows;
    fates.collisions += haul.collisions;
    for (const spe::Operation& operation : haul.operations) {
      const auto age = int64_t(now.count - operation.timestamp.value_or(now.count));
      Observation observation{.sample = {.time = now.time - int64_t(double(age) * pace),
                                         .ip = operation.pc,
                                         .addr = operation.address,
                                         .data_src = core_of(cpu).data_src(operation),
                                         .period = period,
                                         .cpu = uint16_t(cpu)}};
      lw_sample& sample = observation.sample;
      spe::Schedule::Task owner = haul.schedule.find(0, sample.time, std::nullopt);
      if (operation.context && settings_.has_kernels_ids) {
        events.stop_switches();
        if (owner.tid != *operation.context) owner = {.tid = *operation.context};
      }
      lw_task task{};
      if (operation.kind == spe::Operation::load) sample.latency = operation.latency;
      if (!lw_keeps(&filter, &sample) || !identify(owner, sample, task)) {
        ++fates.filtered;
        continue;
      }
      observation.last_time = sample.time;
      observation.latency = sample.latency;
      observation.weight = filter.ops & LW_OP_LOAD ? double(sample.latency) * double(period) : 1;
      observation.slots = slots.offer(sample, task);
      observation.op = sampled_op(sample.data_src);
      batch.rows.push_back(row_of(observation));
      batch.observations.push_back(observation);
    }
  }
}

}  // namespace lw
