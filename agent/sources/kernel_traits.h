#pragma once

#include <string>
#include <string_view>

#include "sys/files.h"

// What the running kernel can do, where that cannot be learnt by trying.
namespace lw {

struct KernelTraits {
  bool decodes_ibs = false;
  // A clock event that reaches its limit of overflows would hang its CPU, and soon the machine.
  bool hangs_on_limited_clock = false;
};

std::string btf_path(const Roots& roots);

// Without BTF, nothing is known.
KernelTraits kernel_traits(const Roots& roots);

// Linux 6.16 began to stop such a clock from within its own timer, which then waits for itself;
// 6.17.8 and 6.18 mended that. Distributions carry both changes to other numbers, so functions that
// came just before the fault and just after the cure count too.
bool hangs_on_limited_clock(std::string_view release, bool throttles_groups, bool destroys_timers);

}  // namespace lw
