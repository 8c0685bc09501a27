#include "pmu/cores.h"

#include <algorithm>
#include <array>

#include "bpf/sample.h"

namespace lw::pmu {
namespace {

using enum DataAddress;

constexpr unsigned kPlainLoads = LW_HAS_LEVEL | LW_HAS_HITM | LW_HAS_LATENCY;
constexpr unsigned kLoads = kPlainLoads | LW_HAS_TLB | LW_HAS_LOCK;
constexpr unsigned kFullLoads = kLoads | LW_HAS_BLOCK;
constexpr unsigned kFullStores = LW_HAS_LEVEL | LW_HAS_TLB | LW_HAS_LOCK;

struct Generation {
  Core core;
  std::array<int, 12> models;  // of family 6; on a hybrid the row describes the big cores
};

// clang-format off
constexpr auto kGenerations = std::to_array<Generation>({
  // Nehalem; Westmere; Sandy Bridge and Ivy Bridge
  {{kPlainLoads, 0, kNone, 32}, {0x1a, 0x1e, 0x1f, 0x2e}},
  {{kLoads, 0}, {0x25, 0x2c, 0x2f}},
  {{kLoads, kFullStores}, {0x2a, 0x2d, 0x3a, 0x3e}},
  // Haswell and Broadwell; the servers from Skylake to Ice Lake
  {{kLoads, LW_HAS_LEVEL, kAll}, {0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56}},
  {{kLoads, LW_HAS_LEVEL, kAll}, {0x55, 0x6a, 0x6c}},
  // The clients from Skylake to Rocket Lake
  {{kLoads, LW_HAS_LEVEL, kAllButLocalDram},
   {0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7}},
  // Sapphire, Emerald and Granite Rapids; Alder, Raptor and Meteor Lake, and Arrow Lake U
  {{kFullLoads, kFullStores, kAll}, {0x8f, 0xcf, 0xad, 0xae}},
  {{kFullLoads, kFullStores, kAll}, {0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac, 0xb5}},
});
// clang-format on

constexpr Core kEfficient = {kFullLoads, kFullStores, kNone, 1, true};

uint64_t store_code(const Pmu& pmu) {
  return encode(pmu, {{"mem-stores"}}).value_or(Config{})[0];
}

}  // namespace

Core core_of(const Processor& processor, const Pmu& pmu) {
  const bool is_small = pmu.name != "cpu" && pmu.name != "cpu_core";
  if (is_small || store_code(pmu) == 0x06d0) return kEfficient;
  if (processor.vendor == "GenuineIntel" && processor.family == 6 && processor.model != 0) {
    for (const auto& [core, models] : kGenerations) {
      if (std::ranges::contains(models, processor.model)) return core;
    }
  }
  // Some other model: the code of its store event tells the two kinds of big core apart.
  if (store_code(pmu) == 0x82d0) return {kLoads, LW_HAS_LEVEL};
  return {kFullLoads, kFullStores};
}

}  // namespace lw::pmu
