#include "snapshot/symbols.h"

#include <fmt/core.h>

#include <algorithm>

namespace lw {
namespace {

constexpr size_t kMaxFiles = 4096;

}  // namespace

std::optional<size_t> SymbolFinder::find(const Process& process, uint64_t address) {
  const DataPlace place = process.data_at(address);
  if (place.region != Region::image && place.region != Region::kernel) return 0;
  const auto known = known_.find(place.file);
  if (known == known_.end()) {
    const auto [asked, fresh] = asked_.try_emplace(place.file);
    if (fresh) asked->second = namer_.ask({.pid = process.pid, .data = place, .symbols = symbols_});
    return std::nullopt;
  }
  const auto extent = std::ranges::find_if(
      known->second, [&](const Extent& one) { return place.offset - one.start < one.size; });
  return extent == known->second.end() ? 0 : extent->symbol + 1;
}

bool SymbolFinder::collect(Time deadline) {
  absl::erase_if(asked_, [&](const auto& asked) {
    if (asked.second.wait_until(deadline) != std::future_status::ready) return false;
    if (known_.size() >= kMaxFiles) known_.clear();
    std::vector<Extent>& extents = known_[asked.first] = asked.second.get().extents;
    std::erase_if(extents, [&](const Extent& one) { return one.symbol >= symbols_.size(); });
    for (const Extent& extent : extents) seen_[extent.symbol] = true;
    return true;
  });
  return asked_.empty();
}

void SymbolFinder::add_notes(std::vector<std::string>& notes) const {
  for (size_t i = 0; i < symbols_.size(); ++i) {
    if (seen_[i]) continue;
    notes.push_back(fmt::format(
        "The filter's symbol \"{}\" is in no program or library whose globals were sampled. It "
        "takes a global variable that `nm -C` shows, not a function, field or thread-local.",
        symbols_[i]));
  }
}

}  // namespace lw
