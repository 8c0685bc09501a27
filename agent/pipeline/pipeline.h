#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "pipeline/choose_source.h"
#include "pipeline/governor.h"
#include "pipeline/options.h"
#include "pipeline/prober.h"
#include "snapshot/ledger.h"
#include "snapshot/snapshot.h"

namespace lw {

// Wires a source to the profile, and that to snapshots. For one thread.
class Pipeline {
 public:
  // Sampling starts at once. `tried` gets the sources' states, also on failure.
  static Result<std::unique_ptr<Pipeline>> start(Options options,
                                                 std::vector<snapshot::SourceStatus>& tried);

  // Works until the deadline, or returns true as soon as `fd` is readable.
  bool run_until(Time deadline, int fd = -1);

  // The agent's counters as they stand. It never waits for names, and has no findings.
  snapshot::Snapshot counters();

  // Stops sampling and gives the whole report. It waits for names, unless `fd` gets readable.
  snapshot::Snapshot finish(int fd = -1);

  [[nodiscard]] const Profile& profile() const { return profile_; }

 private:
  Pipeline(Options options, CgroupNames cgroups, ChosenSource chosen,
           std::vector<snapshot::SourceStatus> tried);

  std::vector<Trap> drain();
  void drain_side_band();
  void read_events();
  void maintain(Time now);
  void analyse(Time now);
  [[nodiscard]] Means means(bool running) const;
  [[nodiscard]] snapshot::Accounting accounting() const;

  Options options_;
  CgroupNames cgroups_;
  std::unique_ptr<Source> source_;
  unsigned frequency_;
  std::vector<std::string> notes_;
  std::vector<snapshot::SourceStatus> tried_;
  snapshot::ShareOf share_of_;
  Tracker tracker_;
  Profile profile_;
  Ledger ledger_;
  NameBook names_;
  std::optional<Prober> prober_;
  std::optional<Governor> governor_;

  Time started_ = Clock::now();
  std::vector<Suspect> suspects_;
  std::vector<EventSet::Reading> readings_;
  double expected_ticks_ = 0;
  uint64_t lost_records_ = 0;

  Every drains_;
  Every side_band_{20ms};
  Every chores_{1s};
  Every reviews_{5s};
  Every ageing_{60s};
  Every analyses_;
  Budget analysis_;
};

}  // namespace lw
