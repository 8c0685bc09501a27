#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/snapshot.h"

namespace lw {

inline constexpr std::array<std::string_view, 6> kSortKeys = {"share",       "hitm", "local_hitm",
                                                              "remote_hitm", "peer", "samples"};
inline constexpr std::array<std::string_view, 6> kGroupKeys = {"process",  "pid",    "workload",
                                                               "function", "module", "level"};
using GroupKeys = std::vector<std::string>;  // some of kGroupKeys

// Which findings a report has and in what order, and by what it groups all samples.
struct View {
  bool show_all = false;
  std::string sort = "share";  // one of kSortKeys
  std::vector<GroupKeys> groupings;
};

// The largest first; equals keep their order. A key that the source cannot measure gets a note.
void sort_findings(snapshot::Snapshot& snapshot, std::string_view key);

}  // namespace lw
