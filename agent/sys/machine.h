#pragma once

namespace lw {

// The timer and watchpoints find an access by decoding x86 instructions.
#if defined(__x86_64__)
inline constexpr bool kIsX86 = true;
#else
inline constexpr bool kIsX86 = false;
#endif

}  // namespace lw
