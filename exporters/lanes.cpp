#include "exporters/lanes.h"

#include <algorithm>

#include "exporters/words.h"

namespace lw {

using snapshot::Access;

std::vector<Lane::Byte> paint(std::span<const Access* const> accesses, unsigned line_size) {
  std::vector<Lane::Byte> bytes(line_size);
  for (const Access* access : accesses) {
    if (access->offset >= line_size) continue;
    const unsigned size = std::clamp(access->size.value_or(1), 1U, line_size - access->offset);
    bytes[access->offset].starts = true;
    bytes[access->offset].unsized |= !access->size;
    for (Lane::Byte& byte : std::span(bytes).subspan(access->offset, size)) {
      byte.ops |= access->op;
      if (byte.field.empty()) byte.field = access->data;
    }
  }
  return bytes;
}

std::vector<Lane> lanes_of(const snapshot::Finding& finding, unsigned line_size) {
  std::map<int, std::vector<const Access*>> by_thread;
  std::map<std::vector<const Access*>, std::vector<int>> alike;
  std::vector<Lane> unlisted;
  for (const Access& access : finding.accesses) {
    for (const auto& [tid, name] : access.threads) by_thread[tid].push_back(&access);
    if (access.threads.empty() && unlisted.size() <= kMaxLanes) {
      unlisted.push_back({access.unlisted_threads ? words::threads(access) : "unknown threads",
                          access.site.function, paint(std::array{&access}, line_size)});
    }
  }
  const bool grouped = by_thread.size() > kMaxLanes / 2;
  for (const auto& [tid, accesses] : by_thread) alike[accesses].push_back(tid);

  std::vector<Lane> lanes;
  for (const auto& [tid, accesses] : by_thread) {
    const std::vector<int>& group = alike[accesses];
    if (grouped && tid != group.front()) continue;
    if (lanes.size() > kMaxLanes) break;
    const std::string& name = accesses.front()->threads.at(tid);
    lanes.push_back({name.empty() ? "thread" : name,
                     grouped && group.size() > 1
                         ? "and " + words::number(group.size() - 1) + " more"
                         : std::to_string(tid),
                     paint(accesses, line_size)});
  }
  std::ranges::move(unlisted, std::back_inserter(lanes));
  return lanes;
}

}  // namespace lw
