#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "naming/child/binary.h"

namespace lw::naming {

// Instructions that run one after another.
struct Block {
  AddressRange code;  // empty for the block that stands for all jump tables
  uint64_t last = 0;  // the last instruction that has run when it ends
  std::vector<size_t> from;
  size_t dominator = 0;  // the nearest block that is on every way to this one
};

// The blocks of one function.
class ControlFlow {
 public:
  // It has no blocks if the function is too large.
  ControlFlow(Binary& binary, const std::vector<AddressRange>& ranges);

  // The entry first, and each block before those that it leads to, except along loops.
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] std::optional<size_t> block_at(uint64_t address) const;
  // The start of the instruction that has this byte.
  [[nodiscard]] std::optional<uint64_t> instruction_at(uint64_t address) const;
  // The jumps to other functions.
  [[nodiscard]] const std::vector<uint64_t>& tail_calls() const { return tail_calls_; }

  // Nothing if there are several.
  [[nodiscard]] std::optional<uint64_t> only_return() const;

 private:
  void find_dominators();

  std::vector<Block> blocks_;
  std::map<uint64_t, size_t> by_start_;
  std::vector<uint64_t> instructions_;
  std::vector<uint64_t> tail_calls_;
  std::vector<uint64_t> returns_;
};

}  // namespace lw::naming
