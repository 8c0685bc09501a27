#include "decode/recover.h"

#include <algorithm>

#include "decode/instruction.h"
#include "decode/replay.h"

namespace lw::decode {
namespace {

// How many instructions back the stalled access may be, not counting fences and stack traffic.
constexpr unsigned kReach = 3;
constexpr size_t kFurthest = 6;
constexpr uint64_t kLargestFrame = 16384;
constexpr int kFramePointer = 5;

bool is_blank(std::span<const uint8_t> code) {
  return std::ranges::all_of(code, [](uint8_t byte) { return byte == 0; });
}

bool is_stack_slot(const lw_registers& sample, const ZydisDecodedOperand& memory) {
  const int base = value_index(memory.mem.base);
  return base == LW_VALUE_SP ||
         (base == kFramePointer &&
          sample.values[kFramePointer] - sample.values[LW_VALUE_SP] < kLargestFrame);
}

// Compilers fence with mfence, or with a locked operation that leaves a stack slot unchanged.
bool is_fence(const Instruction& instruction) {
  const ZydisDecodedOperand& amount = instruction.operands[1];
  return instruction.info.mnemonic == ZYDIS_MNEMONIC_MFENCE ||
         (instruction.info.attributes & ZYDIS_ATTRIB_HAS_LOCK &&
          value_index(instruction.operands[0].mem.base) == LW_VALUE_SP &&
          instruction.info.operand_count_visible == 2 &&
          amount.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && amount.imm.value.u == 0);
}

// Go checks for nil with `test %al, (pointer)`, and ignores the result. `next` is the code after
// it.
bool is_nil_check(const Instruction& instruction, std::span<const uint8_t> next) {
  const ZydisDecodedOperand& memory = instruction.operands[0];
  const ZydisDecodedOperand& mask = instruction.operands[1];
  Instruction follower;
  return instruction.info.mnemonic == ZYDIS_MNEMONIC_TEST &&
         mask.type == ZYDIS_OPERAND_TYPE_REGISTER && mask.reg.value == ZYDIS_REGISTER_AL &&
         memory.mem.disp.value == 0 && memory.mem.index == ZYDIS_REGISTER_NONE &&
         decode(next, 0, false, follower) && !follower.info.cpu_flags->tested;
}

// The sample's code bytes from an address near its ip on.
std::span<const uint8_t> code_from(const lw_registers& sample, uint64_t address) {
  const std::span<const uint8_t> before(sample.before,
                                        std::min<size_t>(sample.before_size, LW_CODE_BEFORE));
  if (address < sample.sample.ip) return before.last(sample.sample.ip - address);
  return std::span(sample.at).subspan(address - sample.sample.ip);
}

// Leaves out the first page and what even five levels of page tables cannot map.
bool is_possible(uint64_t address, uint64_t ip) {
  if (lw_is_kernel(address)) return lw_is_kernel(ip) && address >> 56 == 0xff;
  return address >= 4096 && address >> 56 == 0;
}

Recovered resolve(const lw_registers& sample, Lookback& past, const Instruction& instruction,
                  const ZydisDecodedOperand& memory, size_t ran) {
  Recovered found{.ip = instruction.ip, .shape = instruction.shape(memory)};
  found.shape->only_checks = is_nil_check(instruction, code_from(sample, instruction.end()));
  if (memory.mem.segment == ZYDIS_REGISTER_GS) {
    found.miss = Miss::per_cpu;
    return found;
  }
  Replay replay(sample, past);
  const std::optional<uint64_t> address = replay.address(instruction, memory, ran);
  if (!address) {
    found.miss = Miss::overwritten_base;
    if (replay.recipe().peeks > sample.peeks && !lw_is_kernel(instruction.ip)) {
      found.recipe = replay.recipe();
      found.recipe->key = lw_recipe_key(&sample);
    }
  } else if (!is_possible(*address, instruction.ip)) {
    found.miss = Miss::impossible_address;
  } else {
    found.address = *address;
  }
  return found;
}

// A spin loop's time lands after its pause, where the next instruction often polls again.
std::optional<Recovered> next_poll(const lw_registers& sample, Lookback& past) {
  Instruction next;
  if (is_blank(sample.at) || !decode(sample.at, sample.sample.ip, sample.is_32_bit, next)) {
    return std::nullopt;
  }
  const ZydisDecodedOperand* memory = next.memory();
  if (!memory || is_stack_slot(sample, *memory)) return std::nullopt;
  return resolve(sample, past, next, *memory, 0);
}

}  // namespace

Recovered recover_tick(const lw_registers& sample) {
  Lookback past(sample);
  if (past.size() == 0) return {.miss = Miss::no_code};
  const bool spins = past[0].info.mnemonic == ZYDIS_MNEMONIC_PAUSE;
  if (const auto poll = spins ? next_poll(sample, past) : std::nullopt) return *poll;

  Recovered fallback{.miss = Miss::no_memory_operand};
  unsigned reach = kReach + spins;
  for (size_t depth = 0; depth < std::min(past.size(), kFurthest) && reach > 0; ++depth) {
    const Instruction& instruction = past[depth];
    // A conditional jump fell through into the pause, or was fused with the compare that stalled.
    const bool fell_through = instruction.is_conditional_jump() &&
                              (spins || (depth == 0 && past.size() > 1 && past[1].memory()));
    if (instruction.is_branch() && !fell_through) {
      if (depth == 0) fallback.miss = Miss::after_branch;
      break;
    }
    if (is_fence(instruction)) continue;
    const ZydisDecodedOperand* memory = instruction.memory();
    if (!memory) {
      --reach;
    } else if (!is_stack_slot(sample, *memory) || instruction.shape(*memory).locked) {
      return resolve(sample, past, instruction, *memory, depth + 1);
    } else if (depth == 0) {
      fallback = resolve(sample, past, instruction, *memory, 1);
      fallback.miss = Miss::stack;
    }
  }
  return fallback;
}

Recovered recover_trap(const lw_registers& trap) {
  Lookback past(trap);
  const ZydisDecodedOperand* memory = past.size() > 0 ? past[0].memory() : nullptr;
  if (!memory || past[0].is_branch()) return {.miss = Miss::no_memory_operand};
  const Recovered found = resolve(trap, past, past[0], *memory, 1);
  const uint64_t word = trap.sample.addr;
  const bool elsewhere =
      found.address && (found.address >= word + 8 || found.address + found.shape->size <= word);
  // As after a string instruction or an indirect call, whose trap has another ip.
  return elsewhere ? Recovered{.miss = Miss::impossible_address} : found;
}

std::optional<Shape> shape_at(std::span<const uint8_t> code) {
  Instruction instruction;
  if (is_blank(code) || !decode(code, 0, false, instruction)) return std::nullopt;
  const ZydisDecodedOperand* memory = instruction.memory();
  // These also touch the stack, and the sample may be of that.
  const bool twofold = instruction.writes(LW_VALUE_SP);
  if (!memory || twofold) return std::nullopt;
  Shape shape = instruction.shape(*memory);
  shape.only_checks = is_nil_check(instruction, code.subspan(instruction.info.length));
  return shape;
}

Shape sampled_shape(lw_op op, std::span<const uint8_t> code) {
  Shape shape = shape_at(code).value_or(Shape{op});
  if (!(shape.op & op)) return {op};
  shape.op = lw_op(shape.op | op);
  return shape;
}

}  // namespace lw::decode
