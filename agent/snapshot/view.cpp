#include "snapshot/view.h"

#include <fmt/core.h>

#include <algorithm>

namespace lw {
namespace {

// The counters that each of kSortKeys adds up.
constexpr std::array<uint64_t, kSortKeys.size()> kSortedCounters = {
    0,
    LW_BIT(LOCAL_HITM) | LW_BIT(REMOTE_HITM),
    LW_BIT(LOCAL_HITM),
    LW_BIT(REMOTE_HITM),
    LW_BIT(LOCAL_PEER) | LW_BIT(REMOTE_PEER),
    LW_BIT(SAMPLES)};

}  // namespace

void sort_findings(snapshot::Snapshot& snapshot, std::string_view key) {
  const uint64_t wanted = kSortedCounters.at(std::ranges::find(kSortKeys, key) - kSortKeys.begin());
  const uint64_t counters = wanted & snapshot.measured;
  if (wanted && !counters) {
    snapshot.notes.push_back(
        fmt::format("This source does not measure {}, so findings are sorted by share.", key));
  }
  std::ranges::stable_sort(snapshot.findings, std::greater(), [&](const snapshot::Finding& one) {
    double value = counters ? 0 : one.share;
    for (uint64_t rest = counters; rest; rest &= rest - 1) {
      value += double(one.counts[std::countr_zero(rest)]);
    }
    return value;
  });
}

}  // namespace lw
