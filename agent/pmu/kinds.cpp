#include "pmu/kinds.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "bpf/classify.h"

namespace lw::pmu {
namespace {

constexpr unsigned kLoad = LW_OP_LOAD;
constexpr unsigned kStore = LW_OP_STORE;
constexpr unsigned kLevel = LW_HAS_LEVEL;
constexpr uint64_t kL3Hit = LW_SRC_L3 | LW_SRC_HIT;
constexpr uint64_t kTlbMiss = LW_SRC_TLB_L2 | LW_SRC_TLB_MISS;

// clang-format off
constexpr auto kKinds = std::to_array<Kind>({
  {"pebs", "mem-loads", kLoad, "Loads slower than --ldlat, with level and latency", "mem-loads",
   "ldlat-loads loads"},
  {"pebs", "mem-stores", kStore, "Stores", "mem-stores",
   "ldlat-stores stores mem_trans_retired.store_sample mem_trans_retired.precise_store"},
  {"pebs", "stlb-miss-loads", kLoad, "Loads that missed every TLB", "mem-stlb-miss-loads",
   "stlb_miss_loads", 0x11d0, LW_HAS_TLB, kTlbMiss},
  {"pebs", "stlb-miss-stores", kStore, "Stores that missed every TLB", "mem-stlb-miss-stores",
   "stlb_miss_stores", 0x12d0, kLevel | LW_HAS_TLB, kTlbMiss},
  {"pebs", "lock-loads", kLoad, "Locked loads", "mem-lock-loads",
   "lock_loads", 0x21d0, LW_HAS_LOCK, LW_SRC_LOCKED},
  {"pebs", "split-loads", kLoad, "Loads across two cache lines", "mem-split-loads",
   "split_loads", 0x41d0},
  {"pebs", "split-stores", kStore, "Stores across two cache lines", "mem-split-stores",
   "split_stores", 0x42d0, kLevel},
  {"pebs", "all-loads", kLoad, "All loads", "mem-all-loads",
   "all_loads", 0x81d0},
  {"pebs", "all-stores", kStore, "All stores", "mem-all-stores",
   "all_stores", 0x82d0, kLevel},
  {"pebs", "l1-hit", kLoad, "Loads served by L1", "mem-load-l1-hit",
   "l1_hit", 0x01d1, kLevel, LW_SRC_L1 | LW_SRC_HIT},
  {"pebs", "l2-hit", kLoad, "Loads served by L2", "mem-load-l2-hit",
   "l2_hit", 0x02d1, kLevel, LW_SRC_L2 | LW_SRC_HIT},
  {"pebs", "l3-hit", kLoad, "Loads served by L3", "mem-load-l3-hit",
   "l3_hit", 0x04d1, kLevel, kL3Hit},
  {"pebs", "l1-miss", kLoad, "Loads that missed L1", "mem-load-l1-miss",
   "l1_miss", 0x08d1, kLevel, LW_SRC_L1 | LW_SRC_MISS},
  {"pebs", "l2-miss", kLoad, "Loads that missed L2", "mem-load-l2-miss",
   "l2_miss", 0x10d1, kLevel, LW_SRC_L2 | LW_SRC_MISS},
  {"pebs", "l3-miss", kLoad, "Loads that missed L3", "mem-load-l3-miss",
   "l3_miss", 0x20d1, kLevel, LW_SRC_L3 | LW_SRC_MISS},
  {"pebs", "lfb", kLoad, "Loads served by a fill buffer", "mem-load-hit-lfb",
   "fb_hit hit_lfb", 0x40d1, kLevel, LW_SRC_LFB | LW_SRC_HIT},
  {"pebs", "snp-miss", kLoad, "L3 hits whose snoop of another core missed", "mem-snp-miss",
   "xsnp_miss", 0x01d2, kLevel, kL3Hit | LW_SRC_SNOOP_MISS},
  {"pebs", "snp-hit", kLoad, "L3 hits on a clean line in another core", "mem-snp-hit",
   "xsnp_hit xsnp_no_fwd", 0x02d2, kLevel, kL3Hit | LW_SRC_SNOOP_HIT},
  {"pebs", "snp-hitm", kLoad, "L3 hits on a line that another core modified", "mem-snp-hitm",
   "xsnp_hitm xsnp_fwd", 0x04d2, kLevel | LW_HAS_HITM, kL3Hit | LW_SRC_HITM},
  {"pebs", "snp-none", kLoad, "L3 hits that needed no snoop", "mem-snp-none",
   "xsnp_none", 0x08d2, kLevel, kL3Hit | LW_SRC_SNOOP_NONE},
  {"pebs", "local-dram", kLoad, "Loads served by local DRAM", "mem-local-dram",
   "local_dram", 0x01d3, kLevel, LW_SRC_LOCAL_RAM | LW_SRC_HIT},
  {"ibs", "mem-load", kLoad, "Loads, with level and miss latency", "", "load"},
  {"ibs", "mem-store", kStore, "Stores", "", "store"},
  {"ibs", "mem-ldst", kLoad | kStore, "Loads and stores, from one event", "", "ldst ibs_op"},
  {"spe", "spe-load", kLoad, "Loads, with level and latency", "", "spe_load"},
  {"spe", "spe-store", kStore, "Stores", "", "spe_store"},
  {"spe", "spe-ldst", kLoad | kStore, "Loads and stores, from one event", "", "arm_spe"},
});
// clang-format on

// How Intel's names start, for the events from 0xd0 on: since Skylake, and before.
constexpr std::array<std::array<const char*, 2>, 4> kGroups = {{
    {"mem_inst_retired.", "mem_uops_retired."},
    {"mem_load_retired.", "mem_load_uops_retired."},
    {"mem_load_l3_hit_retired.", "mem_load_uops_l3_hit_retired."},
    {"mem_load_l3_miss_retired.", "mem_load_uops_l3_miss_retired."},
}};

std::vector<std::string> aliases_of(const Kind& kind) {
  std::vector<std::string> ends = absl::StrSplit(std::string(kind.aliases), ' ');
  if (!kind.code) return ends;
  std::vector<std::string> names;
  for (const char* group : kGroups.at((kind.code & 0xff) - 0xd0)) {
    for (const std::string& end : ends) names.push_back(group + end);
  }
  return names;
}

std::string dashed(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

}  // namespace

std::span<const Kind> kinds() {
  return kKinds;
}

std::string perf_name(const Kind& kind) {
  if (kind.source != "pebs") return "";
  const std::string name = aliases_of(kind).front();
  return kind.code ? absl::AsciiStrToUpper(name) : name;
}

Result<Named> find_kind(const std::string& name) {
  const std::string wanted = dashed(name);
  for (const Kind& kind : kKinds) {
    const auto matches = [&](const std::string& alias) { return dashed(alias) == wanted; };
    if (kind.name == wanted || kind.sysfs == wanted ||
        std::ranges::any_of(aliases_of(kind), matches)) {
      return Named{&kind};
    }
  }
  constexpr std::string_view kThreshold = "mem-trans-retired.load-latency-gt-";
  if (unsigned ldlat = 0; wanted.starts_with(kThreshold) &&
                          absl::SimpleAtoi(wanted.substr(kThreshold.size()), &ldlat)) {
    return Named{&kKinds.front(), ldlat};
  }

  std::string similar;
  for (const Kind& kind : kKinds) {
    if (kind.name.find(wanted) != std::string::npos ||
        wanted.find(kind.name) != std::string::npos) {
      similar += fmt::format("{}{}", similar.empty() ? "Similar names: " : ", ", kind.name);
    }
  }
  return usage_error(fmt::format("'{}' is not a memory event", name),
                     similar + (similar.empty() ? "" : ". ") + "`linewatch list` shows them all");
}

}  // namespace lw::pmu
