#pragma once

#include <array>
#include <map>
#include <vector>

#include "naming/child/expression.h"
#include "naming/child/linkage.h"
#include "naming/child/value.h"

// Runs x86-64 instructions on unknowns.
namespace lw::naming {

// The unknowns below kImage are the registers on entry to the function.
inline constexpr Unknown kImage = kRip;   // what the loader adds to the binary's addresses
inline constexpr Unknown kThread = 17;    // the thread pointer
inline constexpr Unknown kTlsBlock = 18;  // the binary's thread-locals
inline constexpr Unknown kAnyIndex = 19;  // in no register: for those who reason about values
inline constexpr Unknown kFirstFresh = 20;

// A value, and the instruction after which something has it.
struct Incoming {
  Value value;
  uint64_t at = 0;
};

// What an unknown stands for.
struct Origin {
  enum class Kind : uint8_t {
    other,
    frame,   // a stack pointer that was aligned or moved by a variable amount
    load,    // the word at `address`
    result,  // of calling `callee`
    lost,    // what a call left in a register
    merge,   // one of `incoming`
  };
  Kind kind = Kind::other;
  uint64_t at = 0;  // the instruction that made it
  Value address;
  uint64_t callee = 0;
  std::vector<Incoming> incoming;
};

// A word of the stack: a stack pointer's unknown, and the distance from it.
using StackSlot = std::pair<Unknown, int64_t>;

struct State {
  std::array<Value, kRip> registers;
  std::map<StackSlot, Value> slots;
  Unknown next_unknown = kFirstFresh;
};

// Running the same instructions from the same state gives the same unknowns again.
class Executor {
 public:
  Executor(Binary& binary, std::vector<Origin>& origins, State state)
      : state(std::move(state)), binary_(binary), origins_(origins) {}

  State state;

  void run(const decode::Instruction& instruction);
  Value fresh(Origin origin);

  [[nodiscard]] std::optional<StackSlot> slot_of(const Value& address) const;
  // These two are for the instruction that is to run next.
  [[nodiscard]] std::optional<Value> address_of(const decode::Instruction& instruction,
                                                const ZydisDecodedOperand& memory) const;
  [[nodiscard]] Callee target_of(const decode::Instruction& branch) const;

 private:
  using Operand = ZydisDecodedOperand;

  bool move();
  bool calculate();
  void call();
  void clobber();
  Value load(const Value& address);
  void store(const Value& address, int64_t size, const std::optional<Value>& value);
  Value read(const Operand& operand);
  void write(const Operand& operand, const std::optional<Value>& value);
  Value any_number() { return fresh({.at = now_->ip}); }

  Binary& binary_;
  std::vector<Origin>& origins_;
  const decode::Instruction* now_ = nullptr;
};

}  // namespace lw::naming
