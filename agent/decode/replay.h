#pragma once

#include <cstdint>
#include <optional>

#include "decode/instruction.h"

namespace lw::decode {

// Works out what registers held a few instructions before a sample, from what they hold now and
// from the instructions between.
class Replay {
 public:
  Replay(const lw_registers& sample, Lookback& past) : sample_(sample), past_(past) {}

  // The address of a memory operand of `instruction`, of which `ran` instructions have run since
  // it began: 1 for the last one, 0 for the one at the ip.
  std::optional<uint64_t> address(const Instruction& instruction, const ZydisDecodedOperand& memory,
                                  size_t ran);

  // The reads of memory that `address` needed, whether or not the sample had them.
  [[nodiscard]] const lw_recipe& recipe() const { return recipe_; }

 private:
  // A number, of which we may know the bits, a way for a recipe to compute it, or both.
  struct Value {
    std::optional<uint64_t> bits;
    int base = -1;  // it equals lw_registers.values[base] + offset
    int64_t offset = 0;
  };

  static Value plus(Value value, int64_t amount);
  Value operand_address(const Instruction& instruction, const ZydisDecodedOperand& memory,
                        size_t ran);
  Value read_register(ZydisRegister reg, size_t ran);
  Value whole_register(int index, size_t ran);
  Value undo(int index, size_t ran);
  Value result_of(size_t depth);
  Value read(size_t depth, const ZydisDecodedOperand& operand);
  Value peek(size_t depth, const Value& address);

  const lw_registers& sample_;
  Lookback& past_;
  lw_recipe recipe_{};
  unsigned steps_ = 0;
};

}  // namespace lw::decode
