#pragma once

#include <span>

#include "sources/batch.h"
#include "sys/clock.h"

namespace lw {

// How often the line passed straight from one thread and CPU to another, for or after a write.
// 0 if the threads only took turns: each made many accesses before the other's came.
unsigned count_handovers(std::span<const Trap> traps, Duration longest_gap);

}  // namespace lw
