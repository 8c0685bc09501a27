#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "bpf/program.h"
#include "process/cgroup_names.h"
#include "process/task_change.h"

namespace lw {

// What BPF reads from the current task, for samples that come with a thread's id alone. It is read
// from /proc; a thread that has gone by then keeps what it had from its creator.
class Roster {
 public:
  struct Thread {
    uint32_t pid = 0;  // 0 if unknown
    uint64_t cgroup = 0;
    lw_task task{};
    Time read{};
  };

  Roster(std::string proc, const CgroupNames& cgroups)
      : proc_(std::move(proc)), cgroups_(cgroups) {}

  // The changes must be in the order of their times.
  void follow(std::span<const TaskChange> changes);
  Thread find(int tid);

 private:
  std::string proc_;
  const CgroupNames& cgroups_;
  absl::flat_hash_map<int, Thread> threads_;
  std::vector<int> exited_;  // their last samples may still come
  Every sweeps_{1min};
};

}  // namespace lw
