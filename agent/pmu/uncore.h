#pragma once

#include <string>
#include <vector>

#include "pmu/aliases.h"
#include "pmu/sysfs.h"

namespace lw::pmu {

// One event to count on one memory controller or cache.
struct UncoreEvent {
  std::string pmu;
  std::string name;
  std::string direction;  // "read" or "write" for memory traffic, whose unit is "bytes"
  uint32_t type = 0;
  Config config{};
  int cpu = 0;  // any of the PMU's socket would count the same
  int socket = 0;
  double scale = 1;
  std::string unit;
};

struct UncorePlan {
  std::vector<UncoreEvent> events;
  std::vector<Alias> aliases;  // the user's that this machine has
};

// The machine's memory traffic, each byte in one event; HiSilicon's L3C and HHA counters; and the
// `wanted` names, from sysfs or the alias `files`.
Result<UncorePlan> plan_uncore(const Roots& roots, const std::vector<std::string>& files,
                               const std::vector<std::string>& wanted);

}  // namespace lw::pmu
