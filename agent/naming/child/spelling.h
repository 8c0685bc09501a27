#pragma once

#include <string>
#include <string_view>

// Turns the names that compilers make into those that the source has.
namespace lw::naming {

// A C++ or Rust symbol as its source spells it, without parameters; any other name as it is.
std::string demangled(std::string_view symbol);
// "c++" or "rust" for a mangled symbol, or else empty.
std::string_view language_of_symbol(std::string_view symbol);

// A qualified C++ name, the same from every compiler: "main::{lambda}", "spawn<...>".
std::string tidied(std::string_view name);
// The function of the source that a symbol is a part of.
std::string function_of_symbol(std::string_view symbol);

// Whether the compiler made this function of an OpenMP region.
bool is_parallel_region(std::string_view symbol);

}  // namespace lw::naming
