#include "pipeline/handovers.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace lw {

unsigned count_handovers(std::span<const Trap> traps, Duration longest_gap) {
  const uint64_t gap_ns = std::chrono::nanoseconds(longest_gap).count();
  absl::flat_hash_map<uint32_t, size_t> by_thread;
  size_t most = 0;
  unsigned handovers = 0;
  const Observation* last = nullptr;
  bool dirty = false;  // the thread that has the line has written it since it got it
  for (const Trap& trap : traps) {
    const Observation& now = trap.access;
    most = std::max(most, ++by_thread[now.sample.tid]);
    if (last && last->sample.tid != now.sample.tid) {
      handovers += last->sample.cpu != now.sample.cpu &&
                   now.sample.time - last->sample.time < gap_ns && (dirty || now.op & LW_OP_STORE);
      dirty = false;
    }
    dirty |= (now.op & LW_OP_STORE) != 0;
    last = &now;
  }
  // Only a write can start a handover, so a crowd of readers must not raise the bar.
  const size_t writes = std::ranges::count_if(
      traps, [](const Trap& trap) { return (trap.access.op & LW_OP_STORE) != 0; });
  constexpr size_t kLongestTurn = 5;
  return handovers * kLongestTurn >= std::min(traps.size() - most, writes) ? handovers : 0;
}

}  // namespace lw
