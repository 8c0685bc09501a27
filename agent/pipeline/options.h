#pragma once

#include <optional>
#include <string>

#include "filter/expression.h"
#include "pmu/events.h"
#include "pmu/uncore.h"
#include "snapshot/view.h"
#include "sources/scope.h"
#include "sys/clock.h"
#include "sys/files.h"

namespace lw {

struct Options {
  Roots roots;
  Selection selection;
  pmu::Request request;  // a frequency of 0 takes the default
  filter::Expression filter;
  pmu::UncorePlan uncore;
  std::string source = "auto";  // or "hardware", "pebs", "ibs", "spe", "timer"
  bool always_on = false;       // the agent: sample slowly, hold a budget, forget the past
  bool watchpoints = true;
  bool double_lines = false;
  View view;
  std::optional<Duration> half_life;  // of the profile, for a live view
  std::optional<Duration> drain_interval;
  size_t least_cpus = 0;
};

}  // namespace lw
