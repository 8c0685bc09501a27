#pragma once

#include <string>

#include "naming/child/binary.h"
#include "naming/child/layout.h"
#include "naming/names.h"

namespace lw::naming {

// The name for a path that starts at a variable.
DataName name_in_variable(const Die& variable, const Path& path);

// "Type.field", from the outermost of the user's types on the path; no text if there is none.
DataName name_in_type(const Path& path);
// The same for a library's type. Of a lock, only the type's name; of a mere wrapper, nothing.
DataName name_in_library_type(const Path& path);
// From the variable that a lambda has captured, if the path has one.
DataName name_in_closure(const Path& path);

// The name for what lies behind the pointer or container called `origin`, where that is no type of
// the user's: "Server.counts[]".
DataName name_by_origin(const std::string& origin, const Path& path);

// The global or thread-local variable around `address`, or else its symbol.
DataName name_static_data(Binary& binary, uint64_t address, unsigned size,
                          bool thread_local_storage);

DataName name_by_symbol(const std::string& symbol, uint64_t offset);

// The step to the last of the user's own members on a path, or null.
const Step* last_user_member(const Path& path);

}  // namespace lw::naming
