#pragma once

#include <string>
#include <vector>

#include "pmu/spec.h"

namespace lw::pmu {

// A name for an event of the PMUs outside the cores.
struct Alias {
  std::string name;  // in lower case
  std::string unit;  // the pattern of its PMUs' names
  Terms terms;
  std::string compatible;  // an extended regular expression for the PMU's identifier; or empty
  double scale = 1;
  std::string scale_unit;
  std::string meaning;
};

// Whether a PMU is an instance of a unit. `uncore_imc` matches uncore_imc_3 but not
// uncore_imc_free_running_0, and `hisi_sccl,ddrc` matches hisi_sccl1_ddrc0_1.
bool is_instance(const std::string& unit, const std::string& pmu);

// Whether an extended regular expression matches all of the text.
bool matches_whole(const std::string& expression, const std::string& text);

// The uncore events in a text in perf's pmu-events format. `path` is for messages.
Result<std::vector<Alias>> parse_aliases(const std::string& text, const std::string& path);

}  // namespace lw::pmu
