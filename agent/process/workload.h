#pragma once

#include <string>

namespace lw {

// What people call the processes of a cgroup. A part that does not apply is empty.
struct WorkloadName {
  // "NAMESPACE/POD/CONTAINER", "docker/NAME" or "podman/NAME"; else the cgroup's path.
  std::string name;
  std::string pod_namespace;
  std::string pod;
  std::string container;
  std::string unit;  // of systemd
};

}  // namespace lw
