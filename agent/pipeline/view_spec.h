#pragma once

#include <optional>
#include <string>
#include <vector>

#include "filter/expression.h"
#include "snapshot/view.h"
#include "sys/clock.h"

namespace lw {

inline constexpr Duration kHalfLifeAlwaysOn = 60s;

// A question to ask of a source's samples. Several may be asked of the same samples at once.
struct ViewSpec {
  std::string name;  // of a view in the agent's metrics
  filter::Expression filter;

  // For a view that selects less than its source does. Shares are parts of this selection.
  filter::Expression scope;
  std::vector<int> pids;  // with the children that they start
  std::string cgroup;     // a path below the root, with the cgroups below it
  unsigned ops = LW_OP_RMW;

  bool standing = false;  // part of the agent: it feeds metrics, and probes slowly
  bool watchpoints = true;
  bool double_lines = false;
  unsigned frequency = 0;  // the source samples at least this fast while the view runs
  size_t max_uses = 0;     // of its profile
  std::optional<Duration> half_life;
  bool remembers = false;  // its findings, for --since

  View report;
  std::vector<std::string> notes;
};

}  // namespace lw
