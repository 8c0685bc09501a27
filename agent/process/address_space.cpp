#include "process/address_space.h"

namespace lw {
namespace {

Mapping tail_of(Mapping mapping, uint64_t start) {
  mapping.offset += start - mapping.start;
  mapping.start = start;
  return mapping;
}

}  // namespace

void AddressSpace::unmap(uint64_t start, uint64_t end) {
  for (auto it = by_end_.upper_bound(start); it != by_end_.end() && it->second.start < end;
       it = by_end_.upper_bound(start)) {
    Mapping old = std::move(it->second);
    by_end_.erase(it);
    if (old.end > end) by_end_.emplace(old.end, tail_of(old, end));
    if (old.start < start) {
      old.end = start;
      by_end_.emplace(start, std::move(old));
    }
  }
}

void AddressSpace::map(const Mapping& mapping) {
  if (mapping.start >= mapping.end) return;
  unmap(mapping.start, mapping.end);
  if (mapping.region == Region::heap) {
    // Anonymous memory right after a file's data may be its bss. Naming knows where that ends.
    const Mapping* before = find(mapping.start - 1);
    if (!before || before->region != Region::image || !before->writable) return;
  }
  if (by_end_.size() < kMaxMappings) by_end_.emplace(mapping.end, mapping);
}

const Mapping* AddressSpace::find(uint64_t address) const {
  const auto it = by_end_.upper_bound(address);
  return it != by_end_.end() && it->second.start <= address ? &it->second : nullptr;
}

std::pair<uint64_t, uint64_t> AddressSpace::extent(uint64_t address) const {
  const auto it = by_end_.upper_bound(address);
  if (it != by_end_.end() && it->second.start <= address) return {it->second.start, it->first};
  return {it == by_end_.begin() ? 0 : std::prev(it)->first,
          it == by_end_.end() ? UINT64_MAX : it->second.start};
}

CodePlace AddressSpace::code_at(uint64_t ip) const {
  const Mapping* mapping = find(ip);
  // Some JIT compilers run their code from shared memory, which is no program file.
  if (!mapping || mapping->region != Region::image) return {.offset = ip};
  return {mapping->file, ip - mapping->start + mapping->offset};
}

DataPlace AddressSpace::data_at(uint64_t address) const {
  auto it = by_end_.upper_bound(address);
  if (it == by_end_.end() || it->second.start > address) return {Region::heap, nullptr, address};
  const Mapping& mapping = it->second;
  if (mapping.region == Region::shared) {
    return {Region::shared, mapping.file, address - mapping.start + mapping.offset};
  }
  if (mapping.region == Region::heap && it != by_end_.begin() &&
      std::prev(it)->second.end == mapping.start) {
    --it;
  }
  if (it->second.region != Region::image) return {mapping.region, nullptr, address};

  // Back to where the file is loaded. A file may be mapped twice; its segments are in order.
  constexpr uint64_t kLargestGap = 4 << 20;
  while (it != by_end_.begin()) {
    const Mapping& before = std::prev(it)->second;
    if (before.file != it->second.file || it->second.start - before.end > kLargestGap) break;
    if (it->second.offset == 0 && (before.offset != 0 || before.end != it->second.start)) break;
    --it;
  }
  return {Region::image, it->second.file, address - it->second.start + it->second.offset};
}

std::optional<uint64_t> AddressSpace::address_of(const DataPlace& shared) const {
  for (const auto& [end, mapping] : by_end_) {
    if (mapping.file == shared.file && shared.offset - mapping.offset < end - mapping.start) {
      return mapping.start + shared.offset - mapping.offset;
    }
  }
  return std::nullopt;
}

std::vector<Mapping> AddressSpace::code() const {
  std::vector<Mapping> code;
  for (const auto& [end, mapping] : by_end_) {
    if (mapping.executable) code.push_back(mapping);
  }
  return code;
}

}  // namespace lw
