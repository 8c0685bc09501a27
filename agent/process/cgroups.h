#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bpf/sample.h"
#include "sys/files.h"
#include "sys/result.h"

namespace lw {

// A mounted cgroup hierarchy.
struct Hierarchy {
  std::string mount;
  uint64_t device = 0;
  unsigned id = 0;           // 0 for v2
  std::string controllers;   // as /proc/PID/cgroup lists them
  bool scopes_perf = false;  // perf events can be limited to its cgroups
};

// v2 first, then v1 in the order in which container runtimes and systemd most surely use them.
std::vector<Hierarchy> mounted_hierarchies(const Roots& roots);

struct Cgroup {
  Hierarchy hierarchy;
  std::string directory;
  uint64_t id = 0;  // as in lw_sample
};

// Takes a directory, or a path below a hierarchy's root such as /system.slice.
Result<Cgroup> find_cgroup(const Roots& roots, const std::string& path);

// Its path below its hierarchy's root.
std::string path_of(const Cgroup& cgroup);
// "a//b/" as "/a/b".
std::string normal_cgroup_path(const std::string& path);

// Whether one path below a hierarchy's root is another, or lies below it.
bool is_within(std::string_view path, std::string_view ancestor);

// The id of the cgroup at a directory; 0 if the hierarchy has none there.
uint64_t id_at(const Hierarchy& hierarchy, const std::string& directory);
// The path that a task's directory in /proc gives for the hierarchy.
std::optional<std::string> cgroup_of(const std::string& task, const Hierarchy& hierarchy);
// The processes right in a cgroup's directory.
std::vector<int> members_of(const std::string& directory);
// In a cgroup namespace, /proc gives paths from its root, which the mount may lie above. Our own
// cgroup is then in the mount under a longer path than /proc tells. This is the difference.
std::string namespace_root(const std::string& proc, const Hierarchy& hierarchy);
// The bytes that our own cgroup, and each above it, may hold.
uint64_t own_memory_limit(const Roots& roots);
// Visits a directory and then those below it, with their ids.
void walk_cgroups(const Hierarchy& hierarchy, std::string root,
                  const std::function<void(const std::string&, uint64_t)>& visit);

}  // namespace lw
