#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/snapshot.h"

namespace lw {

enum class Change {
  gone,
  smaller,
  unchanged,
  worse,
  added,
  present,  // in both runs, whose shares cannot be compared
  unknown,  // not in the new run, which could have missed it
};
inline constexpr std::array<std::string_view, 7> kChangeNames = {
    "gone", "smaller", "unchanged", "worse", "new", "present", "unknown"};

// What became of one finding. It is described as the old run saw it, unless it is new.
struct Outcome {
  Change change = Change::unknown;
  Verdict verdict = Verdict::contended;
  snapshot::Object object;
  std::vector<std::string> data;
  std::vector<std::string> functions;
  std::optional<double> old_share;
  std::optional<double> share;
  std::vector<size_t> findings;  // its indexes among the new run's
  std::string reason;            // why it is `present` or `unknown`
};

// Its strings are harmless.
struct Comparison {
  std::string old_source;
  snapshot::ShareOf old_share_of = snapshot::ShareOf::cpu_time;
  uint64_t old_samples = 0;
  bool comparable = false;        // the shares of the two runs are of one kind
  std::vector<Outcome> outcomes;  // the old findings in their order, then the new ones
};

// Matches findings by object, fields and functions, which survive a rebuild.
Comparison compare(const snapshot::Snapshot& old_run, const snapshot::Snapshot& new_run);

// Whether a run has enough samples for the absence of findings to mean something.
bool enough_samples(const snapshot::Snapshot& run);

}  // namespace lw
