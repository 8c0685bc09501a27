#pragma once

#include <cstdint>

#include "pmu/sysfs.h"

namespace lw::pmu {

// Which of the data-address events a core has.
enum class DataAddress { kNone, kAllButLocalDram, kAll };

// What sysfs does not say about a kind of Intel core.
struct Core {
  unsigned load_fields;
  unsigned store_fields;
  DataAddress data_address = DataAddress::kNone;
  uint64_t min_period = 1;
  bool calls_stores_loads = false;  // older drivers do, in data_src
};

Core core_of(const Processor& processor, const Pmu& pmu);

}  // namespace lw::pmu
