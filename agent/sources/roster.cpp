#include "sources/roster.h"

#include <fmt/core.h>

#include <cstdlib>

#include "filter/compile.h"

namespace lw {
namespace {

// Nothing tells of a change of cgroup or of user.
constexpr Duration kFreshness = 5s;

}  // namespace

void Roster::follow(std::span<const TaskChange> changes) {
  for (const int tid : std::exchange(exited_, {})) threads_.erase(tid);
  if (const Time now = Clock::now(); sweeps_.due(now)) {
    absl::erase_if(threads_, [&](const auto& entry) { return entry.second.read + 1min < now; });
  }
  for (const TaskChange& change : changes) {
    if (change.kind == TaskChange::map || change.tid <= 0) continue;
    if (change.kind == TaskChange::fork) {
      const Thread creator = find(change.parent_tid);
      threads_[change.tid] = {.cgroup = creator.cgroup, .task = creator.task};
    }
    Thread& thread = threads_[change.tid];
    thread.pid = change.pid;
    if (change.kind == TaskChange::exit) exited_.push_back(change.tid);
    if (!change.name.empty()) filter::set_comm(thread.task, change.name);
    // A runtime moves a process to its cgroup between the fork and the exec.
    if (change.kind == TaskChange::exec) thread.read = {};
  }
}

Roster::Thread Roster::find(int tid) {
  Thread& thread = threads_[tid];
  const Time now = Clock::now();
  if (now < thread.read + kFreshness) return thread;
  thread.read = now;
  const auto status = read_value(fmt::format("{}/{}/status", proc_, tid));
  if (!status) return thread;
  const auto number = [&](const char* key) -> uint64_t {
    return std::strtoul(keyed_value(*status, key).value_or("").c_str(), nullptr, 10);
  };
  thread.pid = number("Tgid");
  thread.task.owner = number("Gid") << 32 | number("Uid");
  if (const auto name = read_value(fmt::format("{}/{}/comm", proc_, tid))) {
    filter::set_comm(thread.task, *name);
  }
  thread.cgroup = cgroups_.id_of(tid) ?: thread.cgroup;
  return thread;
}

}  // namespace lw
