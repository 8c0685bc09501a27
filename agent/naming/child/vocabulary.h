#pragma once

#include <string_view>

// What names say about the things that bear them.
namespace lw::naming {

// Whether something is part of a language's standard library or of a library of locks and
// wrappers, and so is not what the user would change. Names are qualified.
bool is_library_name(std::string_view name, std::string_view language);
bool is_library_source(std::string_view path);
bool is_library_binary(std::string_view base_name);
// For a function that has no debug information to say where it is from.
bool is_runtime_symbol(std::string_view name);

// Whether a type or function is named like a lock: "pthread_mutex_t", "SpinLock", not "Block".
bool sounds_like_lock(std::string_view name);

}  // namespace lw::naming
