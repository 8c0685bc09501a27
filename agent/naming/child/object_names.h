#pragma once

#include <cstdint>
#include <vector>

#include "naming/child/binary.h"
#include "naming/child/unwind.h"
#include "naming/names.h"

namespace lw::naming {

struct Access {
  Binary* binary = nullptr;
  uint64_t instruction = 0;
  unsigned size = 0;     // 0 if unknown
  uint64_t address = 0;  // in the process; used only with a stack
};

// Names what an instruction accesses by the types of the variables that lead to its address, in
// its own function and in those on the stack. No text where they say nothing, or disagree.
DataName name_object(const Access& access, std::vector<Activation>& stack);

}  // namespace lw::naming
