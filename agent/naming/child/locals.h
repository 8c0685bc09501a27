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
  bool fixed = false;  // it has this one place for all of its scope
};

// For the variables of a function, and of what is inlined in it, that can hold a pointer or have
// an address.
const std::vector<Residence>& residences_in(const Die& function);

// What DW_OP_fbreg counts from.
std::optional<Value> frame_base(const Die& function, uint64_t address, Machine& machine);

}  // namespace lw::naming
