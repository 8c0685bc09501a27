#pragma once

#include "sys/result.h"

namespace lw::naming {

// Gives up every capability for good, and arranges to die with the parent.
Result<> drop_capabilities();

// Leaves this process able to compute, to read the descriptors that it is sent and to answer on
// its socket, within limits.
Result<> confine();

}  // namespace lw::naming
