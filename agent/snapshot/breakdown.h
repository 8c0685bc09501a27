#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>

#include "profile/observation.h"
#include "snapshot/finding.h"
#include "snapshot/view.h"

namespace lw {

// All samples, contended or not, by process, workload, code and level: what `perf mem report` has.
class Breakdown {
 public:
  // It tells apart only what these groupings need.
  explicit Breakdown(std::vector<GroupKeys> groupings);

  [[nodiscard]] bool is_wanted() const { return !groupings_.empty(); }
  void add(const Observation& observation, const ProcessRef& process);
  // Halves everything, as Profile::age does.
  void age();

  // Asks for the names of the costliest code.
  void ask(NameBook& names) const;
  // With the names that have come.
  [[nodiscard]] std::vector<snapshot::Grouping> groupings(NameBook& names,
                                                          const FindingContext& context) const;

 private:
  struct Cell {
    ProcessRef process;
    CodePlace code;  // at offset 0 once there are too many cells
    uint64_t cgroup = 0;
    std::string_view level;
    Amount amount;
    uint64_t loads = 0;
    uint64_t latency = 0;
    uint64_t hitm = 0;
  };
  using Key = std::tuple<const Process*, uint64_t, const File*, uint64_t, std::string_view>;

  // Each cell with its code's names, where it is among the costliest and those have come.
  [[nodiscard]] std::vector<std::pair<const Cell*, const Names*>> named(NameBook& names) const;

  std::vector<GroupKeys> groupings_;
  bool by_code_ = false;
  absl::flat_hash_map<Key, Cell> cells_;
};

}  // namespace lw
