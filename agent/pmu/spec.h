#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sys/result.h"

namespace lw::pmu {

inline constexpr size_t kMaxSpecBytes = 4096;

// "ldlat=30", or a bare word: the name of a sysfs event, or a field that is set to 1.
struct Term {
  std::string name;
  std::optional<uint64_t> value;
};
using Terms = std::vector<Term>;

// One event as the user wrote it: a name, or PMU/terms/. All text is in lower case.
struct Spec {
  std::string text;
  std::string name;  // empty if it has terms
  std::string pmu;   // empty if it is a name or a code like r01cd
  Terms terms;

  // The modifiers u and k. Neither means both.
  bool user = false;
  bool kernel = false;
  // The terms name=, period= and freq=, which are perf's own and not the PMU's.
  std::string label;
  std::optional<uint64_t> period;
  std::optional<uint64_t> frequency;
};

// The text of a file in a PMU's events folder.
Result<Terms> parse_terms(const std::string& text);
std::string format_terms(const Terms& terms);

// The argument of -e: events apart by commas, which may stand in perf's {groups}.
Result<std::vector<Spec>> parse_specs(const std::string& argument);

}  // namespace lw::pmu
