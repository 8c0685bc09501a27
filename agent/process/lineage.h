#pragma once

#include <absl/container/flat_hash_set.h>

#include <span>

#include "process/task_change.h"

namespace lw {

// Some processes, with the children that they start.
class Lineage {
 public:
  explicit Lineage(std::span<const int> pids) : pids_(pids.begin(), pids.end()) {}

  void add(int pid) { pids_.insert(pid); }

  // The changes must be in the order of their times.
  void follow(std::span<const TaskChange> changes) {
    for (const TaskChange& change : changes) {
      if (change.kind != TaskChange::fork || change.pid == change.parent_pid) continue;
      if (pids_.contains(change.parent_pid)) {
        pids_.insert(change.pid);
      } else {
        pids_.erase(change.pid);  // the id has a new owner
      }
    }
  }

  [[nodiscard]] bool contains(int pid) const { return pids_.contains(pid); }

 private:
  absl::flat_hash_set<int> pids_;
};

}  // namespace lw
