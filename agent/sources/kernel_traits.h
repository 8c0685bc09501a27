#pragma once

#include <string>
#include <string_view>

#include "sys/files.h"

// What the running kernel can do, where that cannot be learnt by trying.
namespace lw {

std::string btf_path(const Roots& roots);

// Whether its IBS driver tells what a sample did to memory.
bool decodes_ibs(const Roots& roots);

// Whether a clock event that reaches its limit of overflows would hang its CPU, and soon the
// machine.
bool hangs_on_limited_clock(const Roots& roots);

// Linux 6.16 began to stop such a clock from within its own timer, which then waits for itself;
// 6.17.8 and 6.18 mended that. Distributions carry both changes to other numbers, so functions that
// came just before the fault and just after the cure count too.
bool hangs_on_limited_clock(std::string_view release, bool throttles_groups, bool destroys_timers);

}  // namespace lw
