#include "pipeline/sieve.h"

namespace lw {
namespace {

// At the rates of `top`, a few seconds of the samples in globals.
constexpr size_t kMaxWaiting = 20'000;

}  // namespace

Result<Sieve> Sieve::open(const ViewSpec& spec, Parts parts) {
  const filter::Compiled compiled = LW_TRY(filter::compile(spec.filter, parts.origin));
  const filter::Compiled scope = LW_TRY(filter::compile(spec.scope, parts.origin));
  filter::Loaded loaded = LW_TRY(filter::Loaded::load(parts.slots, compiled));
  filter::Loaded loaded_scope = LW_TRY(filter::Loaded::load(parts.slots, scope));
  return Sieve(spec, std::move(parts), std::move(loaded), std::move(loaded_scope), compiled);
}

Sieve::Sieve(const ViewSpec& spec, Parts parts, filter::Loaded filter, filter::Loaded scope,
             const filter::Compiled& compiled)
    : spec_(spec),
      parts_(std::move(parts)),
      filter_(std::move(filter)),
      scope_(std::move(scope)),
      by_pid_(!spec.pids.empty()),
      compiled_(compiled),
      pids_(spec.pids),
      symbols_(parts_.namer, compiled.symbols) {}

bool Sieve::selects(uint32_t pid, uint64_t cgroup, uint32_t slots) const {
  if (!scope_.may_keep(slots) || (by_pid_ && !pids_.contains(int(pid)))) return false;
  return spec_.cgroup.empty() || is_within(parts_.cgroups.path(cgroup, int(pid)), spec_.cgroup);
}

bool Sieve::selects(const lw_row& row) const {
  return selects(row.pid, row.cgroup, row.slots);
}

size_t Sieve::first_case(uint32_t pid, uint64_t cgroup) const {
  if (!compiled_.names_workloads()) return 0;
  const WorkloadName& names = parts_.cgroups.workload(cgroup, int(pid));
  return compiled_.first_case(names.pod_namespace, names.pod);
}

bool Sieve::may_keep(uint32_t slots, unsigned ops, size_t first) const {
  return (spec_.ops == LW_OP_RMW || ops & spec_.ops) && filter_.may_keep(slots, first);
}

void Sieve::add(const lw_row& row, const Sinks& sinks) {
  const unsigned ops =
      (row.key & LW_BIT(LOADS) ? LW_OP_LOAD : 0) | (row.key & LW_BIT(STORES) ? LW_OP_STORE : 0);
  const size_t first = first_case(row.pid, row.cgroup);
  if (!may_keep(row.slots, ops, first) || !selects(row)) {
    rejected_ += row.samples;
  } else if (filter_.surely_keeps(row.slots, first)) {
    sinks.count(row);
  } else {
    undecided_ += row.samples;  // a row has no addresses, so its observations will count for it
  }
}

bool Sieve::wants(const Observation& observation) const {
  const lw_sample& sample = observation.sample;
  return may_keep(observation.slots, lw_op_of(sample.data_src),
                  first_case(sample.pid, sample.cgroup)) &&
         selects(sample.pid, sample.cgroup, observation.slots);
}

void Sieve::add(const Observation& observation, const ProcessRef& process, const Sinks& sinks) {
  const size_t first = first_case(observation.sample.pid, observation.sample.cgroup);
  if (filter_.surely_keeps(observation.slots, first)) return sinks.profile(observation, process);
  const std::optional<size_t> symbol = symbols_.find(*process, observation.sample.addr);
  if (!symbol) {
    if (waiting_.size() == kMaxWaiting) return;
    waiting_.emplace_back(observation, process);
    waiting_samples_ += observation.samples;
    return;
  }
  undecided_ -= std::min(undecided_, observation.samples);
  if (filter_.keeps(observation.slots, first + *symbol)) {
    sinks.count(row_of(observation));
    sinks.profile(observation, process);
  } else {
    rejected_ += observation.samples;
  }
}

bool Sieve::release(const Sinks& sinks, Time deadline) {
  symbols_.collect(deadline);
  if (waiting_.empty()) return true;
  waiting_samples_ = 0;
  for (const auto& [observation, process] : std::exchange(waiting_, {})) {
    add(observation, process, sinks);
  }
  return waiting_.empty();
}

void Sieve::follow(const std::vector<TaskChange>& changes) {
  if (by_pid_) pids_.follow(changes);
}

void Sieve::refresh() {
  if (!(compiled_.facts >> LW_F_CGROUP & 1)) return;
  if (const auto compiled = filter::compile(spec_.filter, parts_.origin))
    filter_.rewrite(*compiled);
}

void Sieve::report(snapshot::Snapshot& snapshot) const {
  snapshot::Accounting& accounting = snapshot.accounting;
  accounting.filtered += rejected_;
  snapshot.filter = spec_.filter.text;
  if (filter_.is_decided()) return;
  // Those that wait are not part of the story yet.
  accounting.taken -= std::min(accounting.taken, waiting_samples_);
  accounting.lost["symbol_unknown"] = undecided_ - std::min(undecided_, waiting_samples_);
  symbols_.add_notes(snapshot.notes);
}

}  // namespace lw
