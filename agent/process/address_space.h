#pragma once

#include <absl/container/btree_map.h>

#include <optional>
#include <vector>

#include "process/place.h"

namespace lw {

// The mappings of one process. Plain anonymous memory is not stored: it is whatever is left.
class AddressSpace {
 public:
  // A process with more than this loses names and sharing for the rest.
  static constexpr size_t kMaxMappings = 65536;

  // Replaces whatever the range held.
  void map(const Mapping& mapping);

  [[nodiscard]] const Mapping* find(uint64_t address) const;
  // The start and end of the mapping that has the address, or of the gap.
  [[nodiscard]] std::pair<uint64_t, uint64_t> extent(uint64_t address) const;
  [[nodiscard]] CodePlace code_at(uint64_t ip) const;
  [[nodiscard]] DataPlace data_at(uint64_t address) const;
  // Where this process sees a byte of shared memory.
  [[nodiscard]] std::optional<uint64_t> address_of(const DataPlace& shared) const;
  [[nodiscard]] std::vector<Mapping> code() const;
  [[nodiscard]] size_t size() const { return by_end_.size(); }

 private:
  void unmap(uint64_t start, uint64_t end);

  absl::btree_map<uint64_t, Mapping> by_end_;
};

}  // namespace lw
