#pragma once

#include <string>
#include <string_view>

namespace lw {

// What runtimes and systemd write into a cgroup's path. A part that it lacks is empty.
struct CgroupMarks {
  std::string pod_uid;
  std::string pod_container;  // the id of the container in that pod
  // The outermost container that is in no pod. A whole node may run in it.
  std::string_view runtime;  // "docker" or "podman"
  std::string container;
  std::string unit;  // the innermost service or scope outside all of these
};

CgroupMarks marks_in(const std::string& path);

}  // namespace lw
