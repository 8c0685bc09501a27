#pragma once

#include <optional>
#include <vector>

#include "process/cgroups.h"
#include "sources/perf.h"
#include "sys/cpus.h"

namespace lw {

// What the user chose to profile. With nothing set, the whole machine.
struct Selection {
  std::vector<int> pids;         // with their threads, and the children that they start
  bool pids_await_exec = false;  // they are our children, and count from their exec
  std::optional<Cgroup> cgroup;
  CpuList cpus;  // empty for all but those in nohz_full
};

// One way to have the kernel deliver a selection's samples.
struct Scope {
  std::vector<Target> targets;  // each gets its events on every CPU
  Fd cgroup_directory;
  bool follows_tasks = false;
  bool await_exec = false;
  // What is left for BPF to select.
  bool bpf_by_pid = false;
  bool bpf_by_cgroup = false;
};

// Events that follow only the selected tasks or cgroup, so that nothing else is interrupted.
// Empty if the selection has no such form, or if it would take too many descriptors.
std::optional<Scope> narrow_scope(const Roots& roots, const Selection& selection);

// Events on whole CPUs. Every PMU can do that.
Scope wide_scope(const Selection& selection);

// The CPUs that may be interrupted, online or not.
CpuList allowed_cpus(const Roots& roots, const Selection& selection);

}  // namespace lw
