#pragma once

#include <cstdint>

#include "sys/result.h"

namespace lw {

// These are masks of 1 << CAP_*, and are about the calling thread and those that it starts.
uint64_t held_capabilities();
// For good: no exec brings the others back.
Result<> keep_capabilities(uint64_t kept);

}  // namespace lw
