#pragma once

#include <string_view>

#include "decode/instruction.h"
#include "naming/child/binary.h"

// Where the calls and jumps of x86-64 code lead.
namespace lw::naming {

bool decode_at(const Binary& binary, uint64_t address, decode::Instruction& out);

struct Callee {
  uint64_t address = 0;     // 0 if it is not known to be in the same binary
  std::string_view symbol;  // if the loader binds it
};

// The target that a call or jump spells out, be it through a table of the loader.
Callee callee_of(Binary& binary, const decode::Instruction& branch);

// The short function that ends by jumping to the one around `address`, if there is just one. A
// stripped C library has no other name for the body of pthread_mutex_unlock.
const Symbol* only_wrapper_of(Binary& binary, uint64_t address);

// Whether it is one of the well-known functions that do not return.
bool never_returns(Binary& binary, const Callee& callee);

}  // namespace lw::naming
