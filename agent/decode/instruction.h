#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <cstdint>
#include <span>

#include "decode/recover.h"

namespace lw::decode {

// One decoded x86 instruction.
struct Instruction {
  uint64_t ip = 0;
  ZydisDecodedInstruction info;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  [[nodiscard]] uint64_t end() const { return ip + info.length; }
  // The operand written in the instruction through which it loads or stores data, if any.
  [[nodiscard]] const ZydisDecodedOperand* memory() const;
  [[nodiscard]] Shape shape(const ZydisDecodedOperand& memory) const;
  // Whether it changes any part of the register with this index in lw_registers.values.
  [[nodiscard]] bool writes(int value_index) const;
  [[nodiscard]] bool is_conditional_jump() const;
  // Any jump, call, return, trap or system call.
  [[nodiscard]] bool is_branch() const;
};

// The index in lw_registers.values of the register that holds this one, or -1.
int value_index(ZydisRegister reg);

bool decode(std::span<const uint8_t> code, uint64_t ip, bool is_32_bit, Instruction& out);

// The instructions that end at a sample's ip, decoded on demand.
class Lookback {
 public:
  static constexpr size_t kDepth = 10;

  explicit Lookback(const lw_registers& sample);

  [[nodiscard]] size_t size() const { return size_; }
  // 0 is the instruction that ran last.
  const Instruction& operator[](size_t depth);

 private:
  void find_starts();

  const lw_registers& sample_;
  std::span<const uint8_t> code_;
  std::array<uint8_t, kDepth> starts_{};
  size_t size_ = 0;
  size_t decoded_ = 0;
  std::array<Instruction, kDepth> instructions_;
};

}  // namespace lw::decode
