#pragma once

#include <span>
#include <string>
#include <vector>

#include "snapshot/snapshot.h"

namespace lw {

inline constexpr size_t kMaxLanes = 24;

// What one thread, or several that do the same, does to each byte of a line.
struct Lane {
  struct Byte {
    unsigned ops = 0;
    bool starts = false;  // an access begins here
    bool unsized = false;
    std::string_view field;

    auto operator<=>(const Byte&) const = default;
  };

  std::string name;
  std::string detail;
  std::vector<Byte> bytes;
};

std::vector<Lane::Byte> paint(std::span<const snapshot::Access* const> accesses,
                              unsigned line_size);

// One for each thread. Where that is too many, one for all the threads that do the same.
std::vector<Lane> lanes_of(const snapshot::Finding& finding, unsigned line_size);

}  // namespace lw
