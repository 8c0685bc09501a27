#pragma once

#include <memory>
#include <optional>

#include "pipeline/prober.h"
#include "pipeline/progress.h"
#include "pipeline/sieve.h"
#include "snapshot/breakdown.h"
#include "snapshot/history.h"
#include "snapshot/ledger.h"

namespace lw {

// One view of a running source: the samples that pass its filter, and all that follows from them.
class LiveView {
 public:
  // What all views of a source share.
  struct Parts {
    const Options& options;
    Source& source;
    Tracker& tracker;
    CgroupNames& cgroups;
    NameBook& names;
    filter::Origin origin;
    Allowance& allowance;
    const Duration& drain_interval;
    std::function<std::vector<Trap>()> drain;
  };

  // Its filter runs from now on.
  static Result<std::unique_ptr<LiveView>> open(ViewSpec spec, const Parts& parts);

  // Its time and accounts run only between these two. It starts out held.
  void start(const Progress& now);
  void hold(const Progress& now);
  [[nodiscard]] bool is_held() const { return held_at_.has_value(); }

  // For each batch, in this order. `release` returns whether no sample waits for a symbol.
  bool release(Time deadline = {}) { return sieve_->release(sinks_, deadline); }
  void add(const lw_row& row);
  [[nodiscard]] bool wants(const Observation& observation) const;
  void add(const Observation& observation, const ProcessRef& process);

  // Looks for contention and forgets the past, when those are due.
  void work(Time now);
  // Runs one burst of watchpoints, if one is due. Returns whether it did.
  bool probe();
  void review(Time now);

  // Fills in its counters and accounts. `snapshot` already describes the source.
  void add_counters(snapshot::Snapshot& snapshot, const Progress& now) const;
  // Adds its findings, with the names that have come by the time that `interrupted` holds. Returns
  // whether all had. Until the view is held, a line that waits for its probe is left out.
  bool add_findings(snapshot::Snapshot& snapshot, const std::function<bool()>& interrupted);
  [[nodiscard]] const History& history() const { return history_; }

  [[nodiscard]] const ViewSpec& spec() const { return spec_; }
  [[nodiscard]] Sieve& sieve() { return *sieve_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }

 private:
  LiveView(ViewSpec spec, const Parts& parts);

  void analyse(Time now);
  [[nodiscard]] Means means(bool waits_for_probes) const;
  [[nodiscard]] FindingContext finding_context() const;

  ViewSpec spec_;
  Parts parts_;
  Options probing_;
  snapshot::ShareOf share_of_;
  Profile profile_;
  Breakdown breakdown_;
  Ledger ledger_;
  History history_;
  Sieve::Sinks sinks_;
  std::optional<Sieve> sieve_;
  std::optional<Prober> prober_;
  std::vector<Suspect> suspects_;
  std::array<uint64_t, decode::kMissNames.size()> misses_{};

  Progress start_;
  std::optional<Progress> held_at_ = Progress{};
  Every analyses_;
  Every ageing_;
  Every remembering_{5s};
  Budget analysis_;
  bool aged_ = false;
};

snapshot::ShareOf share_of(const Source& source);

}  // namespace lw
