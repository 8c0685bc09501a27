#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <vector>

#include "pipeline/allowance.h"
#include "pipeline/options.h"
#include "pipeline/probe_plan.h"
#include "profile/assess.h"
#include "snapshot/name_book.h"
#include "snapshot/snapshot.h"
#include "sources/source.h"

namespace lw {

// Probes suspect lines with bursts of watchpoints, within a budget, and notes in each line what
// they showed.
class Prober {
 public:
  struct Parts {
    const Options& options;
    Source& source;
    Tracker& tracker;
    Profile& profile;
    NameBook& names;
    Allowance& allowance;
    const Duration& drain_interval;
    // Drains the source into the profile, and returns the traps.
    std::function<std::vector<Trap>()> drain;
  };

  explicit Prober(Parts parts) : parts_(std::move(parts)) {}

  // Runs one burst, of a few milliseconds, if one is due and affordable. Returns whether it did.
  // With the timer it first waits up to 200 ms for a tick at the line.
  bool step(const std::vector<Suspect>& suspects);

  [[nodiscard]] const snapshot::Watchpoints& stats() const { return stats_; }
  // Why there will be no more bursts, if the kernel has refused them.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  // The bursts so far of one line's current probe.
  struct Probe {
    unsigned surveys = 0;
    unsigned handovers = 0;
    unsigned traps = 0;
    bool complete = false;
    // Naming is costly, so these wait for proof of contention.
    std::vector<std::pair<Use, Stack>> stacks;
  };

  [[nodiscard]] const Suspect* choose(const std::vector<Suspect>& suspects, Time now);
  std::vector<WatchedThread> plan(const Line& line, const std::vector<Candidate>& candidates,
                                  Probe& probe) const;
  void await_activity(const Line& line);
  Result<std::vector<Trap>> fire(const std::vector<Candidate>& candidates,
                                 const std::vector<WatchedThread>& threads, unsigned traps,
                                 unsigned failures);
  void record(const std::vector<Candidate>& candidates, std::vector<Trap>& traps, Probe& probe);
  void conclude(Line& line, const Probe& probe);

  Parts parts_;
  absl::flat_hash_map<LineId, Probe> probes_;
  Fd keep_hooks_;
  snapshot::Watchpoints stats_;
  std::optional<Error> failure_;
};

}  // namespace lw
