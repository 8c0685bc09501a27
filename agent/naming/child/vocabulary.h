#pragma once

#include <string>
#include <string_view>

// What names say about the things that bear them.
namespace lw::naming {

// A C++ or Rust symbol as its source spells it, without parameters; any other name as it is.
std::string demangled(std::string_view symbol);
// "c++" or "rust" for a mangled symbol, or else empty.
std::string_view language_of_symbol(std::string_view symbol);

// Whether something is part of a language's standard library or of a library of locks and
// wrappers, and so is not what the user would change. Names are qualified.
bool is_library_name(std::string_view name);
bool is_library_source(std::string_view path);
bool is_library_binary(std::string_view base_name);

// Whether a type or function is named like a lock: "pthread_mutex_t", "SpinLock", not "Block".
bool sounds_like_lock(std::string_view name);

}  // namespace lw::naming
