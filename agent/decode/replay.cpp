#include "decode/replay.h"

namespace lw::decode {
namespace {

// Bounds the work on hostile code, whose dependencies may branch at every instruction.
constexpr unsigned kMaxSteps = 64;

uint64_t low_bits(uint64_t bits, unsigned width) {
  return width >= 64 ? bits : bits & ((1ULL << width) - 1);
}

uint64_t sign_extend(uint64_t bits, unsigned width) {
  return int64_t(bits << (64 - width)) >> (64 - width);
}

// What an instruction adds to its own destination, if that is all that it does.
std::optional<int64_t> step_of(const Instruction& instruction) {
  const ZydisDecodedOperand& to = instruction.operands[0];
  const ZydisDecodedOperand& from = instruction.operands[1];
  if (to.type != ZYDIS_OPERAND_TYPE_REGISTER || to.size < 32) return std::nullopt;
  const bool constant = from.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  switch (instruction.info.mnemonic) {
    case ZYDIS_MNEMONIC_INC:
      return 1;
    case ZYDIS_MNEMONIC_DEC:
      return -1;
    case ZYDIS_MNEMONIC_ADD:
      return constant ? std::optional(from.imm.value.s) : std::nullopt;
    case ZYDIS_MNEMONIC_SUB:
      return constant ? std::optional(-from.imm.value.s) : std::nullopt;
    default:
      return std::nullopt;
  }
}

std::optional<uint64_t> compute(ZydisMnemonic mnemonic, uint64_t a, uint64_t b) {
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
      return a + b;
    case ZYDIS_MNEMONIC_SUB:
      return a - b;
    case ZYDIS_MNEMONIC_AND:
      return a & b;
    case ZYDIS_MNEMONIC_OR:
      return a | b;
    case ZYDIS_MNEMONIC_IMUL:
      return a * b;
    case ZYDIS_MNEMONIC_SHL:
      return b < 64 ? std::optional(a << b) : std::nullopt;
    case ZYDIS_MNEMONIC_SHR:
      return b < 64 ? std::optional(a >> b) : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace

Replay::Value Replay::plus(Value value, int64_t amount) {
  if (value.bits) *value.bits += amount;
  value.offset = uint64_t(value.offset) + amount;
  return value;
}

std::optional<uint64_t> Replay::address(const Instruction& instruction,
                                        const ZydisDecodedOperand& memory, size_t ran) {
  const std::optional<uint64_t> bits = operand_address(instruction, memory, ran).bits;
  if (!bits || memory.mem.segment != ZYDIS_REGISTER_FS) return bits;
  return *bits + sample_.thread_pointer;
}

Replay::Value Replay::operand_address(const Instruction& instruction,
                                      const ZydisDecodedOperand& memory, size_t ran) {
  const auto from_ip = [&](uint64_t address) {
    return Value{address, LW_VALUE_IP, int64_t(address - sample_.sample.ip)};
  };
  Value sum = memory.mem.base == ZYDIS_REGISTER_RIP    ? from_ip(instruction.end())
              : memory.mem.base == ZYDIS_REGISTER_NONE ? from_ip(0)
                                                       : read_register(memory.mem.base, ran);
  sum = plus(sum, memory.mem.disp.value);
  if (memory.mem.index != ZYDIS_REGISTER_NONE) {
    const Value index = read_register(memory.mem.index, ran);
    if (!sum.bits || !index.bits) return {};
    sum = {*sum.bits + *index.bits * memory.mem.scale};
  }
  if (sum.bits) sum.bits = low_bits(*sum.bits, instruction.info.address_width);
  return sum;
}

Replay::Value Replay::read_register(ZydisRegister reg, size_t ran) {
  const int index = value_index(reg);
  if (index < 0 || (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH)) return {};
  const Value value = whole_register(index, ran);
  const unsigned width = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg);
  if (width == 64 || (width == 32 && sample_.is_32_bit)) return value;
  return value.bits ? Value{low_bits(*value.bits, width)} : Value{};
}

// The register's present value, with the last `ran` instructions' steps taken back.
Replay::Value Replay::undo(int index, size_t ran) {
  Value value{sample_.values[index], index, 0};
  for (size_t depth = 0; depth < ran; ++depth) {
    const Instruction& later = past_[depth];
    if (!later.writes(index)) continue;
    const std::optional<int64_t> step = step_of(later);
    if (!step) return {};
    value = plus(value, -*step);
    if (later.operands[0].size == 32) value = {low_bits(*value.bits, 32)};
  }
  return value;
}

Replay::Value Replay::whole_register(int index, size_t ran) {
  if (++steps_ > kMaxSteps) return {};
  if (const Value value = undo(index, ran); value.bits) return value;
  for (size_t depth = ran; depth < past_.size(); ++depth) {
    const Instruction& earlier = past_[depth];
    // Past a branch or a loop's padding, these may not be the instructions that ran.
    if (earlier.is_branch() || earlier.info.mnemonic == ZYDIS_MNEMONIC_NOP) break;
    if (!earlier.writes(index)) continue;
    const ZydisDecodedOperand& to = earlier.operands[0];
    if (to.type != ZYDIS_OPERAND_TYPE_REGISTER || value_index(to.reg.value) != index) break;
    const Value value = result_of(depth);
    if (to.size == 64 || (to.size == 32 && sample_.is_32_bit)) return value;
    return to.size == 32 && value.bits ? Value{low_bits(*value.bits, 32)} : Value{};
  }
  return {};
}

Replay::Value Replay::result_of(size_t depth) {
  const Instruction& instruction = past_[depth];
  const auto& operands = instruction.operands;
  if (const auto step = step_of(instruction)) return plus(read(depth, operands[0]), *step);
  switch (instruction.info.mnemonic) {
    case ZYDIS_MNEMONIC_LEA:
      return operand_address(instruction, operands[1], depth + 1);
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
      return read(depth, operands[1]);
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE: {
      const Value narrow = read(depth, operands[1]);
      return narrow.bits ? Value{sign_extend(*narrow.bits, operands[1].size)} : Value{};
    }
    default: {
      const size_t count = instruction.info.operand_count_visible;
      if (count < 2 || !compute(instruction.info.mnemonic, 0, 0)) return {};
      const Value a = read(depth, operands[count - 2]);
      const Value b = read(depth, operands[count - 1]);
      if (!a.bits || !b.bits) return {};
      return {compute(instruction.info.mnemonic, *a.bits, *b.bits)};
    }
  }
}

Replay::Value Replay::read(size_t depth, const ZydisDecodedOperand& operand) {
  if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return {operand.imm.value.u};
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
    return read_register(operand.reg.value, depth + 1);
  }
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.segment == ZYDIS_REGISTER_GS)
    return {};
  if (operand.mem.segment == ZYDIS_REGISTER_FS) {
    // By the ABI, fs:0 holds the thread pointer.
    const bool self = operand.mem.base == ZYDIS_REGISTER_NONE &&
                      operand.mem.index == ZYDIS_REGISTER_NONE && operand.mem.disp.value == 0;
    return self ? Value{sample_.thread_pointer} : Value{};
  }
  const Value value = peek(depth, operand_address(past_[depth], operand, depth + 1));
  if (operand.size == 64) return value;
  return value.bits ? Value{low_bits(*value.bits, operand.size)} : Value{};
}

Replay::Value Replay::peek(size_t depth, const Value& address) {
  if (address.base < 0 || address.offset != int32_t(address.offset)) return {};
  // A store since then, as in a walk along a list, has replaced what was loaded.
  for (size_t later = 0; later < depth; ++later) {
    const ZydisDecodedOperand* memory = past_[later].memory();
    if (memory && memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && address.bits &&
        operand_address(past_[later], *memory, later + 1).bits == address.bits) {
      return {};
    }
  }
  unsigned slot = 0;
  while (slot < recipe_.peeks &&
         (recipe_.bases[slot] != address.base || recipe_.offsets[slot] != address.offset)) {
    ++slot;
  }
  if (slot == LW_PEEKS) return {};
  recipe_.peeks = std::max(recipe_.peeks, slot + 1);
  recipe_.bases[slot] = address.base;
  recipe_.offsets[slot] = address.offset;

  Value value{.base = int(LW_VALUE_PEEK + slot)};
  for (size_t i = 0; i < std::min<size_t>(sample_.peeks, LW_PEEKS); ++i) {
    if (sample_.peeked_at[i] == address.bits) value.bits = sample_.values[LW_VALUE_PEEK + i];
  }
  return value;
}

}  // namespace lw::decode
