#pragma once

#include "sys/files.h"
#include "sys/result.h"

namespace lw {

// Drops the capabilities that the agent does not need. It must come before any other thread.
Result<> drop_privileges(const Roots& roots);

}  // namespace lw
