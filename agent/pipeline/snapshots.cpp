// The half of Pipeline that turns its state into snapshots.
#include "pipeline/pipeline.h"
#include "snapshot/report.h"

namespace lw {

void Pipeline::read_events() {
  const uint64_t before = readings_[0].count;
  readings_ = source_->read();
  expected_ticks_ += double(readings_[0].count - before) / double(tick_period_);
}

Progress Pipeline::progress() const {
  const Fates fates = source_->fates();
  const EventSet::Notices& notices = source_->event_set().notices();
  snapshot::Accounting accounting{.taken = fates.taken + notices.bypassed,
                                  .filtered = fates.filtered,
                                  .throttles = notices.throttles + fates.overflows,
                                  .collisions = fates.collisions,
                                  .process_records = notices.records,
                                  .lost_process_records = notices.lost_records};
  if (source_->is_timer()) {
    accounting.lost = {{"ring_full", fates.ring_full}, {"watchpoint_burst", fates.during_burst}};
    accounting.expected = uint64_t(expected_ticks_);
  } else if (source_->is_trace()) {
    accounting.lost = {{"damaged", fates.damaged}};
  } else {
    accounting.lost = {{"table_full", fates.table_full}, {"bypassed_bpf", notices.bypassed}};
    accounting.evicted["kernel"] = fates.evicted;
  }
  return {Clock::now() - started_, std::move(accounting), readings_, uncore_->read()};
}

snapshot::Snapshot Pipeline::counters_of(const LiveView& view, const Progress& now) const {
  snapshot::Snapshot snapshot{.source = source_->name(),
                              .share_of = share_of(*source_),
                              .sources = tried_,
                              .notes = notes_};
  for (const Source::Event& event : source_->events()) {
    snapshot.events.push_back({.name = event.name,
                               .encoding = event.encoding,
                               .measured = measured_counters(event.fields, event.ops),
                               .sample_rate = rate_.hertz()});
    snapshot.measured |= snapshot.events.back().measured;
  }
  cgroups_->add_notes(snapshot.notes);
  view.add_counters(snapshot, now);
  snapshot.agent = {.kernel_bytes = source_->kernel_bytes(),
                    .sampled_cpus = source_->event_set().sampled_cpus(),
                    .attached_views = attached_views()};
  return snapshot;
}

snapshot::Snapshot Pipeline::counters() {
  drain();
  const Progress now = progress();
  snapshot::Snapshot snapshot = counters_of(first_view(), now);
  for (const auto& view : views_) {
    if (!view->spec().name.empty()) snapshot.views.push_back(counters_of(*view, now));
  }
  return snapshot;
}

snapshot::Snapshot Pipeline::look(LiveView& view) {
  read_events();
  drain();
  snapshot::Snapshot snapshot = counters_of(view, progress());
  view.add_findings(snapshot, [] { return true; });
  return snapshot;
}

Pipeline::Ending Pipeline::end(LiveView& view, const std::function<bool()>& interrupted) {
  if (!view.is_held()) {
    read_events();
    // A table whose writer had not left comes with the second.
    drain();
    drain();
    view.hold(progress());
    names_.retry_jit_code();
  }
  const auto gives_up = [&] {
    names_.namer().hurry();
    return interrupted();
  };
  const Time limit = Clock::now() + kLongestNaming;
  bool decided = view.release();
  while (!decided && Clock::now() < limit && !gives_up()) {
    decided = view.release(Clock::now() + 50ms);
  }
  Ending ending{counters_of(view, progress())};
  ending.named = view.add_findings(ending.report, gives_up) && decided;
  if (!ending.named) ending.report.notes.emplace_back(kNamingCutShort);
  return ending;
}

snapshot::Snapshot Pipeline::history(Duration ago, std::span<const int> pids) {
  read_events();
  snapshot::Snapshot snapshot = counters();
  snapshot.findings = first_view().history().since(ago, Clock::now(), pids);
  return snapshot;
}

snapshot::Snapshot Pipeline::finish(const std::function<bool()>& interrupted) {
  source_->event_set().stop();
  return end(first_view(), interrupted).report;
}

}  // namespace lw
