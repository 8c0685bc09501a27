#pragma once

namespace lw::naming {

// The bytes of a pointer, and of a slot on the stack.
inline constexpr int kWord = 8;

}  // namespace lw::naming
