#pragma once

#include <span>
#include <vector>

#include "naming/child/die.h"
#include "naming/child/expression.h"

namespace lw::naming {

// Where a local variable or parameter is while some code runs.
struct Residence {
  Die variable;
  Die function;       // the innermost around it, inlined or not
  AddressRange code;  // if empty, the variable is there just before the instruction at its start
  std::span<const Dwarf_Op> expression;

  [[nodiscard]] bool covers(uint64_t address) const {
    return code.contains(address) || address == code.start;
  }
};

// For every variable that can hold a pointer or be an object with parts, in a function and in
// what is inlined in it.
const std::vector<Residence>& residences_in(const Die& function);

// What DW_OP_fbreg counts from.
std::optional<Value> frame_base(const Die& function, uint64_t address, Machine& machine);

}  // namespace lw::naming
