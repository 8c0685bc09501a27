#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "pipeline/choose_source.h"
#include "pipeline/live_view.h"
#include "pipeline/options.h"
#include "pipeline/rate.h"
#include "pipeline/uncore.h"
#include "snapshot/snapshot.h"

namespace lw {

// Wires a source to its views, and those to snapshots. For one thread.
class Pipeline {
 public:
  // Sampling starts at once, with one view that has the options' filter. `tried` gets the
  // sources' states, also on failure. An `uncore` that counts already stands in for the options'.
  static Result<std::unique_ptr<Pipeline>> start(Options options,
                                                 std::vector<snapshot::SourceStatus>& tried,
                                                 std::shared_ptr<Uncore> uncore = nullptr);

  // Works until the deadline, or returns true as soon as `fd` is readable.
  bool run_until(Time deadline, int fd = -1);

  // The first view's counters as they stand, with those of the named views. It has no findings.
  snapshot::Snapshot counters();

  // Stops sampling and gives the first view's report. It waits for names until `interrupted`.
  snapshot::Snapshot finish(const std::function<bool()>& interrupted = [] { return false; });

  // Another view of the same samples, from now on. The others' counters are not touched.
  Result<LiveView*> add_view(ViewSpec spec);
  void remove_view(LiveView* view);
  // Starts the first view anew. After an error it is as it was.
  Result<> refilter(filter::Expression filter);
  [[nodiscard]] LiveView& first_view() { return *views_.front(); }
  [[nodiscard]] unsigned attached_views() const;

  // A view's report as it stands. It never waits for names.
  snapshot::Snapshot look(LiveView& view);
  // Its last report: it takes no more samples. Without all its names it may be asked for again.
  struct Ending {
    snapshot::Snapshot report;
    bool named = false;
  };
  Ending end(LiveView& view, const std::function<bool()>& interrupted);
  // The first view's counters, with its findings of that time.
  snapshot::Snapshot history(Duration ago, std::span<const int> pids);

  // Whether the source has what a filter needs.
  [[nodiscard]] Result<> check(const filter::Expression& filter) const;
  [[nodiscard]] bool knows_cgroup(const std::string& path) const;
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const std::string& source_name() const { return source_->name(); }
  [[nodiscard]] unsigned rate_on_demand() const { return rate_.on_demand(); }
  [[nodiscard]] const Profile& profile() const { return views_.front()->profile(); }

 private:
  Pipeline(Options options, std::unique_ptr<CgroupNames> cgroups, Tracker tracker,
           ChosenSource chosen, std::vector<snapshot::SourceStatus> tried);

  Result<LiveView*> open_view(ViewSpec spec);
  [[nodiscard]] filter::Origin origin(bool standing) const;
  void serve_views();
  void change_rate(std::optional<unsigned> hertz);
  [[nodiscard]] Governor::Spent spent() const;

  std::vector<Trap> drain();
  void follow(std::vector<TaskChange> changes);
  void read_events();
  void maintain(Time now);
  bool probe();
  [[nodiscard]] Progress progress() const;
  [[nodiscard]] snapshot::Snapshot counters_of(const LiveView& view, const Progress& now) const;

  Options options_;
  std::unique_ptr<CgroupNames> cgroups_;
  std::unique_ptr<Source> source_;
  std::shared_ptr<Uncore> uncore_;
  Rate rate_;
  std::vector<std::string> notes_;
  std::vector<snapshot::SourceStatus> tried_;
  Tracker tracker_;
  NameBook names_;
  Allowance standing_probes_;
  Allowance other_probes_;
  std::vector<std::unique_ptr<LiveView>> views_;
  size_t probe_turn_ = 0;

  Time started_ = Clock::now();
  std::vector<PerfReading> readings_;
  uint64_t tick_period_;  // in nanoseconds
  double expected_ticks_ = 0;
  uint64_t lost_records_ = 0;

  Duration drain_interval_;
  Every drains_;
  Every side_band_{20ms};
  Every chores_{1s};
  Every reviews_{5s};
  Every forgetting_{60s};
};

}  // namespace lw
