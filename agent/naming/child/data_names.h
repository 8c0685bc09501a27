#pragma once

#include <optional>
#include <string>

#include "naming/child/binary.h"
#include "naming/child/layout.h"
#include "naming/names.h"

namespace lw::naming {

// The name for a path that starts at a variable. `address` is that of the byte, if known.
DataName name_in_variable(const Die& variable, const Path& path, std::optional<uint64_t> address);

// "Type.field", from the outermost of the user's types on the path; no text if there is none.
// `in_array` says that the path starts at one of several elements.
DataName name_in_type(const Path& path, bool in_array);

// The name for what lies behind the pointer or container called `origin`, where that is no type of
// the user's: "counts[]", "*Server.mutex".
DataName name_by_origin(const std::string& origin, const Path& path, bool in_array);

// The global or thread-local variable around `address`, or else its symbol.
DataName name_static_data(Binary& binary, uint64_t address, unsigned size,
                          bool thread_local_storage);

DataName name_by_symbol(const std::string& symbol, uint64_t offset);

// The step to the last of the user's own members on a path, or null.
const Step* last_user_member(const Path& path);

}  // namespace lw::naming
