#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sys/result.h"

namespace lw::pmu {

// A memory event that we know by name.
struct Kind {
  std::string_view source;
  std::string_view name;
  unsigned ops;
  std::string_view meaning;
  std::string_view sysfs;    // its file in a PMU's events folder, on kernels that have one
  std::string_view aliases;  // apart by spaces; of a data-address event, the ends of Intel's names

  // The rest describes Intel's data-address events, whose samples do not say where the data was.
  uint64_t code = 0;  // umask << 8 | event
  unsigned fields = 0;
  uint64_t implied = 0;  // the parts of data_src that the event's firing stands for
};

std::span<const Kind> kinds();

// What `perf mem record -e list` or `perf list` calls it, if that is not our name.
std::string perf_name(const Kind& kind);

struct Named {
  const Kind* kind;
  std::optional<unsigned> ldlat;  // some of Intel's names hold a threshold
};

// Looks up a name in lower case, in which '_' and '-' are the same.
Result<Named> find_kind(const std::string& name);

}  // namespace lw::pmu
