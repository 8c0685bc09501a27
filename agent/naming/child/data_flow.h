#pragma once

#include <memory>
#include <set>
#include <vector>

#include "naming/child/control_flow.h"
#include "naming/child/effects.h"

namespace lw::naming {

// What the registers and the stack of one function hold at each instruction, in unknowns that
// each have one origin.
class DataFlow {
 public:
  // For the function around `address`. Null if that cannot be followed.
  static std::shared_ptr<DataFlow> around(Binary& binary, uint64_t address);

  DataFlow(Binary& binary, const std::vector<AddressRange>& ranges);

  [[nodiscard]] Binary& binary() const { return binary_; }
  [[nodiscard]] uint64_t entry() const { return control_.blocks().front().code.start; }
  [[nodiscard]] const ControlFlow& control() const { return control_; }
  [[nodiscard]] const Origin& origin(Unknown unknown) const { return origins_[unknown]; }

  // Whether the code at `address` could be followed.
  [[nodiscard]] bool covers(uint64_t address) const {
    return settled_ && control_.block_at(address);
  }

  // Stands before the instruction at `address`, which must be in a block.
  Executor before(uint64_t address);
  // Moves an executor on within a block.
  void advance(Executor& executor, AddressRange code) const;

 private:
  // A register, as kAnyIndex and its number, or a stack slot.
  using Holder = StackSlot;

  void run_blocks();
  State merged(size_t block);
  bool find_loop_variables();
  [[nodiscard]] bool is_lost(const Value& value) const;

  Binary& binary_;
  ControlFlow control_;
  std::vector<Origin> origins_;
  std::vector<State> starts_;
  std::vector<State> ends_;
  std::vector<std::set<Holder>> loop_variables_;  // of each block
  bool settled_ = false;
};

}  // namespace lw::naming
