#include "pipeline/live_view.h"

#include <fmt/core.h>

#include "snapshot/report.h"
#include "sys/usage.h"

namespace lw {
namespace {

using snapshot::ShareOf;

std::vector<unsigned> fields_of(const Source& source) {
  std::vector<unsigned> fields;
  for (const Source::Event& event : source.events()) fields.push_back(event.fields);
  return fields;
}

}  // namespace

ShareOf share_of(const Source& source) {
  if (source.is_timer()) return ShareOf::cpu_time;
  return source.fields() & LW_HAS_LATENCY ? ShareOf::load_latency : ShareOf::samples;
}

Result<std::unique_ptr<LiveView>> LiveView::open(ViewSpec spec, const Parts& parts) {
  std::unique_ptr<LiveView> view(new LiveView(std::move(spec), parts));
  view->sieve_.emplace(
      LW_TRY(Sieve::open(view->spec_, {parts.source.programs().slots(), parts.origin, parts.cgroups,
                                       parts.names.namer()})));
  return view;
}

LiveView::LiveView(ViewSpec spec, const Parts& parts)
    : spec_(std::move(spec)),
      parts_(parts),
      probing_(parts.options),
      share_of_(share_of(parts.source)),
      profile_(spec_.double_lines ? 128 : 64, spec_.max_uses),
      breakdown_(spec_.report.groupings),
      ledger_(parts.cgroups, fields_of(parts.source), share_of_),
      analyses_(spec_.standing ? 900ms : 20ms),
      ageing_(spec_.half_life.value_or(0s)),
      analysis_(spec_.standing ? 0.0005 : 0.003, 10ms) {
  sinks_.count = [this](const lw_row& row) {
    ledger_.add(row);
    if (share_of_ != ShareOf::cpu_time) profile_.add_to_total(weight_of(row, share_of_));
  };
  sinks_.profile = [this](const Observation& observation, const ProcessRef& process) {
    misses_[observation.miss] += observation.samples;
    profile_.add(observation, process);
    breakdown_.add(observation, process);
  };
  probing_.always_on = spec_.standing;
  if (spec_.watchpoints && probing_.watchpoints) {
    prober_.emplace(Prober::Parts{probing_, parts.source, parts.tracker, profile_, parts.names,
                                  parts.allowance, parts.drain_interval, parts.drain});
  }
  ageing_.due(Clock::now());
}

void LiveView::start(const Progress& now) {
  start_ = now;
  held_at_.reset();
}

void LiveView::hold(const Progress& now) {
  if (!held_at_) held_at_ = now;
}

void LiveView::add(const lw_row& row) {
  if (is_held()) return;
  // The timer's shares are of all the selection's time, not only of what passes the filter.
  if (share_of_ == ShareOf::cpu_time && sieve_->selects(row)) {
    profile_.add_to_total(weight_of(row, share_of_));
  }
  if (row.key) sieve_->add(row, sinks_);
}

bool LiveView::wants(const Observation& observation) const {
  return !is_held() && sieve_->wants(observation);
}

void LiveView::add(const Observation& observation, const ProcessRef& process) {
  sieve_->add(observation, process, sinks_);
}

Means LiveView::means(bool waits_for_probes) const {
  unsigned ops = 0;
  for (const Source::Event& event : parts_.source.events()) ops |= event.ops;
  Means means = means_of(parts_.source.fields(), ops & spec_.ops);
  means.watching = waits_for_probes && prober_ && !prober_->failure();
  return means;
}

void LiveView::analyse(Time now) {
  const Duration before = thread_cpu_time();
  Assessment assessment = assess(profile_, means(true));
  suspects_ = std::move(assessment.suspects);
  // Naming starts now, while the processes and their files are still there.
  const std::vector<Problem> problems = find_problems(profile_, assessment.contended, parts_.names);
  if (spec_.standing) ledger_.credit(problems, profile_, now);
  if (spec_.remembers && !problems.empty() && remembering_.due(now)) {
    history_.add(problems, finding_context(), now);
  }
  // However long that took, findings must not go stale.
  analysis_.spend(now, std::min<Duration>(thread_cpu_time() - before, spec_.standing ? 5ms : 30ms));
}

void LiveView::work(Time now) {
  if (is_held()) return;
  if (analyses_.due(now) && analysis_.allows(now)) analyse(now);
  if (spec_.half_life && ageing_.due(now)) {
    profile_.age();
    breakdown_.age();
    aged_ = true;
  }
}

bool LiveView::probe() {
  return !is_held() && prober_ && prober_->step(suspects_);
}

void LiveView::review(Time now) {
  ledger_.expire(now);
  sieve_->refresh();
}

void LiveView::add_counters(snapshot::Snapshot& snapshot, const Progress& now) const {
  const Progress own = held_at_.value_or(now) - start_;
  snapshot.view = spec_.name;
  snapshot.line_size = profile_.line_size();
  snapshot.notes.insert(snapshot.notes.end(), spec_.notes.begin(), spec_.notes.end());
  snapshot.seconds = to_seconds(own.time);
  for (size_t i = 0; i < own.readings.size(); ++i) {
    snapshot.events[i].enabled_seconds = double(own.readings[i].enabled_ns) / 1e9;
    snapshot.events[i].running_seconds = double(own.readings[i].running_ns) / 1e9;
  }
  snapshot.uncore = own.uncore;
  ledger_.copy_to(snapshot);

  snapshot::Accounting& accounting = snapshot.accounting = own.accounting;
  accounting.evicted["profile"] = profile_.evicted();
  for (size_t miss = 1; share_of_ == ShareOf::cpu_time && miss < misses_.size(); ++miss) {
    accounting.no_address[std::string(decode::kMissNames[miss])] = misses_[miss];
  }
  sieve_->report(snapshot);
  if (start_.accounting.taken || (held_at_ && parts_.options.always_on)) {
    // The timer counts a tick before it reaches us, so one may lie across either end of the view.
    accounting.taken = snapshot.totals[LW_C_SAMPLES] + accounting.filtered;
    for (const auto& [reason, count] : accounting.lost) accounting.taken += count;
  }

  if (prober_) snapshot.watchpoints = prober_->stats();
  if (prober_ && prober_->failure()) {
    snapshot.notes.push_back("Watchpoints are not available (" + prober_->failure()->message +
                             "), so verdicts rest on samples alone.");
  }
}

FindingContext LiveView::finding_context() const {
  return {
      .total_weight = profile_.total(),
      .line_size = profile_.line_size(),
      .fields = parts_.source.fields(),
      .nodes = numa_nodes(parts_.options.roots),
      .thread_name = [&](Process& process,
                         int tid) { return parts_.tracker.thread_name(process, tid); },
      .workload = [&](uint64_t cgroup,
                      int pid) { return parts_.cgroups.workload(cgroup, pid).name; },
      .cgroup_path = [&](uint64_t cgroup, int pid) { return parts_.cgroups.path(cgroup, pid); }};
}

bool LiveView::add_findings(snapshot::Snapshot& snapshot,
                            const std::function<bool()>& interrupted) {
  const bool named = lw::add_findings({profile_, breakdown_, means(!is_held()), parts_.names,
                                       finding_context(), spec_.report, interrupted},
                                      snapshot);
  if (aged_) {
    snapshot.notes.push_back(fmt::format(
        "Findings show the present: their counts halve every {} s. Totals are of the whole time.",
        to_seconds(*spec_.half_life)));
  }
  return named;
}

}  // namespace lw
