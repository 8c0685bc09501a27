#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "bpf/registers.h"

// From x86 instruction bytes and registers to the memory access that they made.
namespace lw::decode {

// What an instruction does to memory, wherever that is.
struct Shape {
  lw_op op = LW_OP_LOAD;
  uint8_t size = 0;
  bool locked = false;
  bool acquires = false;     // an exchange of some kind: how locks are taken
  bool only_checks = false;  // it tests that a pointer is valid, and needs none of the bytes
};

// Why a sample has no address.
enum class Miss {
  none,
  no_code,
  no_memory_operand,
  stack,
  after_branch,
  overwritten_base,
  per_cpu,
  impossible_address,
};
inline constexpr std::array<std::string_view, 8> kMissNames = {
    "",        "no_code",           "no_memory_operand",
    "stack",   "after_branch",      "overwritten_base",
    "per_cpu", "impossible_address"};

struct Recovered {
  Miss miss = Miss::none;
  // A miss may still know some of these; only a stack slot has an address.
  uint64_t ip = 0;
  uint64_t address = 0;
  std::optional<Shape> shape;
  // With this recipe, later samples of the same code would have an address.
  std::optional<lw_recipe> recipe;
};

// A timer interrupt lands just after the access that stalled, or a few instructions on.
Recovered recover_tick(const lw_registers& sample);

// A watchpoint traps right after the access. Without `shape`, the instruction is unknown.
Recovered recover_trap(const lw_registers& trap);

// The shape of the instruction that begins `code`, for a sample with an exact ip.
std::optional<Shape> shape_at(std::span<const uint8_t> code);

// What a hardware sample of this op did. Hardware tells neither the size nor that a load is half
// of an update.
Shape sampled_shape(lw_op op, std::span<const uint8_t> code);

}  // namespace lw::decode
