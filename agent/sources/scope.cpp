#include "sources/scope.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

namespace lw {
namespace {

constexpr size_t kMaxThreadsTimesCpus = 8192;

}  // namespace

std::optional<Scope> narrow_scope(const Roots& roots, const Selection& selection) {
  Scope scope;
  if (!selection.pids.empty()) {
    for (const int pid : selection.pids) {
      for (const int tid : list_numbers(fmt::format("{}/{}/task", roots.proc, pid))) {
        scope.targets.push_back({tid});
      }
    }
    if (scope.targets.size() * system_cpus(roots, "present").size() > kMaxThreadsTimesCpus) {
      return std::nullopt;
    }
    scope.follows_tasks = true;
    scope.await_exec = selection.pids_await_exec;
    scope.bpf_by_cgroup = selection.cgroup.has_value();
    return scope;
  }
  if (!selection.cgroup || !selection.cgroup->hierarchy.scopes_perf) return std::nullopt;
  scope.cgroup_directory = Fd(::open(selection.cgroup->directory.c_str(), O_RDONLY | O_CLOEXEC));
  scope.targets = {{scope.cgroup_directory.get(), true}};
  return scope;
}

Scope wide_scope(const Selection& selection) {
  return {.targets = {Target{}},
          .bpf_by_pid = !selection.pids.empty(),
          .bpf_by_cgroup = selection.cgroup.has_value()};
}

CpuList allowed_cpus(const Roots& roots, const Selection& selection) {
  if (!selection.cpus.empty()) return selection.cpus;
  CpuList cpus;
  std::ranges::set_difference(system_cpus(roots, "possible"), system_cpus(roots, "nohz_full"),
                              std::back_inserter(cpus));
  return cpus;
}

}  // namespace lw
