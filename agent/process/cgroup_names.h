#pragma once

#include <absl/container/node_hash_map.h>

#include "process/cgroups.h"
#include "process/containers.h"
#include "sys/clock.h"

namespace lw {

// Turns the cgroup ids of samples into paths and workloads.
class CgroupNames {
 public:
  // Follows the selected cgroup's hierarchy, or else v2 and the best of v1.
  CgroupNames(const Roots& roots, const std::optional<Cgroup>& selected);

  [[nodiscard]] const std::optional<Hierarchy>& v1() const { return v1_.hierarchy; }
  [[nodiscard]] const std::optional<Hierarchy>& v2() const { return v2_.hierarchy; }

  // The path below the hierarchy's root; empty if the cgroup cannot be found. `member` is a
  // process that was in it. Both answers are valid until the next sweep.
  const std::string& path(uint64_t id, int member) { return find(id, member).path; }
  const WorkloadName& workload(uint64_t id, int member);

  // The id that a sample of this thread would carry; 0 if unknown.
  [[nodiscard]] uint64_t id_of(int tid) const;
  // The ids that samples from a cgroup may carry, by its path or directory.
  [[nodiscard]] std::vector<uint64_t> ids(const std::string& path) const;
  // Forgets the cgroups that have been removed.
  void sweep();
  [[nodiscard]] bool knows(uint64_t id) const { return known_.contains(id); }
  void add_notes(std::vector<std::string>& notes) const;

 private:
  struct Tree {
    std::optional<Hierarchy> hierarchy;
    std::string namespace_root;  // from which /proc counts its paths
  };
  struct Known {
    std::string path;
    WorkloadName workload;
    Time ask_again{};
    Duration pause = 250ms;
  };

  [[nodiscard]] const Tree& tree_of(uint64_t id) const { return id & LW_CGROUP_V1 ? v1_ : v2_; }
  [[nodiscard]] std::pair<uint64_t, std::string> locate(const Tree& tree, int tid) const;
  Known& find(uint64_t id, int member);

  std::string proc_;
  Tree v1_;
  Tree v2_;
  Containers containers_;
  absl::node_hash_map<uint64_t, Known> known_;
  Known unknown_{.ask_again = Time::max()};
  Budget searching_{0.0005, 50ms};
};

}  // namespace lw
