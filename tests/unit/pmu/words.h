#pragma once

#include <cstdint>
#include <string>

#include "bpf/classify.h"

namespace lw::pmu {

// The counters of a class but for `samples`, in their order, then "@" and the level if it has one.
inline std::string spelled(uint64_t sample_class) {
  std::string text;
#define LW_ROW(id, name, field, op, meaning) \
  if (sample_class & LW_BIT(id) & ~LW_BIT(SAMPLES)) text += " " #name;
  LW_COUNTERS(LW_ROW)
#undef LW_ROW
#define LW_ROW(id, name) \
  if (LW_L_##id != LW_L_UNKNOWN && lw_class_level(sample_class) == LW_L_##id) text += " @" #name;
  LW_LEVELS(LW_ROW)
#undef LW_ROW
  return text.empty() ? text : text.substr(1);
}

}  // namespace lw::pmu
