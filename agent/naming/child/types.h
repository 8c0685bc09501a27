#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "naming/child/die.h"

namespace lw::naming {

// Past typedefs and qualifiers.
Die stripped(Die type);
// The same, and defined, if need be by another unit.
Die completed(const Die& type);

// 0 if unknown.
uint64_t size_of(const Die& type);
// Outermost first, with 0 for an unknown length.
std::vector<uint64_t> array_lengths(const Die& array);
// Pointers and references.
bool is_pointer(const Die& type);
// Of C++ or Rust.
bool is_reference(const Die& type);

// As its own scope would spell it: "Stats", "Queue<int>", "Slot[8]". Empty if it has no name.
std::string type_name(const Die& type);
// What Go puts before the name of a type or variable, removed.
std::string without_package(const Die& die);

bool is_library_type(const Die& type);
// A compiler's record of what a lambda or an OpenMP region captures.
bool is_closure(const Die& type);
// By the name of the type or of a typedef on the way to it.
bool is_lock_type(Die type);

}  // namespace lw::naming
