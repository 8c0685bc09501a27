#pragma once

namespace lw {

// The timer and watchpoints find an access by decoding x86 instructions.
#if defined(__x86_64__)
inline constexpr bool kIsX86 = true;
#else
inline constexpr bool kIsX86 = false;
#endif

// A sanitizer maps terabytes.
#if defined(LINEWATCH_SANITIZED)
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

}  // namespace lw
