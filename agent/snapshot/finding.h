#pragma once

#include <functional>
#include <string>
#include <vector>

#include "snapshot/problems.h"
#include "snapshot/snapshot.h"

namespace lw {

// What a finding needs to know of the run.
struct FindingContext {
  double total_weight = 0;
  unsigned line_size = 64;
  unsigned fields = 0;     // lw_field bits
  std::vector<int> nodes;  // by CPU
  std::function<std::string(Process&, int tid)> thread_name;
  std::function<std::string(uint64_t cgroup, int pid)> workload;
  std::function<std::string(uint64_t cgroup, int pid)> cgroup_path;
};

snapshot::Finding describe(const Problem& problem, const FindingContext& context);

// Adds, once each, the sentences that say what would give the problem better names.
void add_hints(const Problem& problem, std::vector<std::string>& notes);

}  // namespace lw
