#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sys/clock.h"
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

// The processes in a cgroup and those below it.
std::vector<int> processes_in(const Cgroup& cgroup);

// Turns the cgroup ids of samples into paths.
class CgroupNames {
 public:
  // Follows the selected cgroup's hierarchy, or else v2 and the best of v1.
  CgroupNames(const Roots& roots, const std::optional<Cgroup>& selected);

  [[nodiscard]] const std::optional<Hierarchy>& v1() const { return v1_; }
  [[nodiscard]] const std::optional<Hierarchy>& v2() const { return v2_; }

  // The path below the hierarchy's root; empty if the cgroup cannot be found. `member` is a
  // process that was in it.
  std::string path(uint64_t id, int member);
  // The ids that samples from a cgroup may carry, by its path or directory.
  [[nodiscard]] std::vector<uint64_t> ids(const std::string& path) const;
  // Forgets the cgroups that have been removed.
  void sweep();
  [[nodiscard]] bool knows(uint64_t id) const { return paths_.contains(id); }

 private:
  [[nodiscard]] const std::optional<Hierarchy>& hierarchy_of(uint64_t id) const;

  std::string proc_;
  std::optional<Hierarchy> v1_;
  std::optional<Hierarchy> v2_;
  absl::flat_hash_map<uint64_t, std::string> paths_;
  Budget searching_{0.0005, 50ms};
};

}  // namespace lw
