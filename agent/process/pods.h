#pragma once

#include <string>

#include "process/cgroups.h"

namespace lw {

// The cgroup of the pod NAMESPACE/NAME.
Result<Cgroup> find_pod(const Roots& roots, const std::string& name);

}  // namespace lw
