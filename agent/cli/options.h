#pragma once

#include "cli/arguments.h"
#include "pipeline/options.h"

namespace lw::cli {

// Checks the arguments against this machine: that the processes, cgroup and CPUs exist.
Result<Options> options_from(const Arguments& arguments);

}  // namespace lw::cli
