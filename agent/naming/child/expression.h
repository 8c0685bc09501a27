#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <span>
#include <vector>

#include "naming/child/die.h"
#include "naming/child/value.h"

namespace lw::naming {

// x86-64 registers, numbered as instructions and Stack number them.
enum Register : int8_t {
  kNoRegister = -1,
  kRax,
  kRcx,
  kRdx,
  kRbx,
  kRsp,
  kRbp,
  kRsi,
  kRdi,
  kR8,
  kR9,
  kR10,
  kR11,
  kR12,
  kR13,
  kR14,
  kR15,
  kRip,
  kRegisterCount,
};
Register from_dwarf_register(uint64_t number);
bool survives_calls(Register which);

// What a DWARF expression can ask about a program that stands at some instruction. The answers
// are numbers for a copied stack, and unknowns for code that is only read.
class Machine {
 public:
  virtual ~Machine() = default;
  virtual std::optional<Value> in_register(Register which) = 0;
  virtual std::optional<Value> in_memory(const Value& address) = 0;
  virtual std::optional<Value> frame_address() = 0;
  virtual std::optional<Value> on_entry(Register /*which*/) { return std::nullopt; }
};

// Some bytes of a variable.
struct Piece {
  uint64_t offset = 0;
  uint64_t size = 0;       // 0 for the whole variable
  bool in_memory = false;  // `value` is their address
  Value value;
};

// The pieces that can be worked out. `frame_base` is for DW_OP_fbreg.
std::vector<Piece> evaluate(std::span<const Dwarf_Op> expression, Machine& machine,
                            const std::optional<Value>& frame_base = {});

// The value of an expression that is a number or a register, not a place.
std::optional<Value> evaluate_number(std::span<const Dwarf_Op> expression, Machine& machine);

}  // namespace lw::naming
