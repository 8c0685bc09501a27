#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "process/address_space.h"
#include "process/task_change.h"
#include "sys/clock.h"

namespace lw {

// One address space's life: from a fork or exec to the next exec or the exit.
struct Process {
  struct Thread {
    std::string name;
    bool exited = false;
  };

  int pid = 0;
  std::string name;
  FileRef program;
  absl::flat_hash_map<int, Thread> threads;  // those that we have heard of
  std::shared_ptr<AddressSpace> space;  // null if unknown; shared after a fork until one changes it
  bool stale = false;                   // `space` may have missed a change
  bool ended = false;
  bool selected = false;  // it has had a sample that passed the filter
  bool leader_exited = false;
  unsigned idle_sweeps = 0;

  // In our pid namespace.
  [[nodiscard]] bool has_visible_pid() const;
  [[nodiscard]] CodePlace code_at(uint64_t ip) const;
  [[nodiscard]] DataPlace data_at(uint64_t address) const;
};
using ProcessRef = std::shared_ptr<Process>;

// Follows fork, exec, mmap and exit, so that an address keeps the meaning it had when sampled.
// Ask for samples' processes in the order of their times.
class Tracker {
 public:
  // `proc` is where /proc is; it tells of processes that began before their changes were followed.
  explicit Tracker(std::string proc) : proc_(std::move(proc)) {}
  // For a recording, of which this machine knows nothing.
  Tracker() = default;

  // Applies a recording's next change at once. Returns false if that makes too many mappings.
  [[nodiscard]] bool replay(const TaskChange& change);

  // Queues changes, in any order.
  void add(std::vector<TaskChange>&& changes);
  // Applies those that were queued before the latest add: no sample to come is older.
  void settle();
  // Some changes were lost, so read /proc again.
  void distrust();

  // The process that had this id at `time`, which is selected from now on.
  const ProcessRef& at(int pid, uint64_t time);
  // Reads a process from /proc now, whatever that costs.
  void adopt(int pid);
  // Whether the id still belongs to this address space, as far as the queued changes tell.
  [[nodiscard]] bool is_current(const Process& process) const;

  [[nodiscard]] std::string thread_name(Process& process, int tid) const;
  // The selected processes that map a byte of shared memory, each with its address there.
  [[nodiscard]] std::vector<std::pair<ProcessRef, uint64_t>> sharers(const DataPlace& place) const;

  // Forgets what has exited or is idle. Call it about once a second.
  void sweep();

 private:
  struct KnownFile {
    std::weak_ptr<const File> file;
    uint64_t generation = 0;
  };

  void advance(uint64_t time);
  void apply(const TaskChange& change);
  ProcessRef& begin(int pid);
  void load(Process& process);
  void map(Process& process, const MappedRange& range);
  FileRef file_of(int pid, const MappedRange& range);

  std::string proc_;  // empty for a recording
  absl::flat_hash_map<int, ProcessRef> processes_;
  // By device, inode, and a hash of what else tells files apart: see file_of.
  absl::flat_hash_map<std::tuple<uint64_t, uint64_t, uint64_t>, KnownFile> files_;
  std::vector<TaskChange> queue_;  // by time, from `next_` on
  size_t next_ = 0;
  uint64_t settled_ = 0;
  std::deque<ProcessRef> exited_;  // of a recording, the latest last
  size_t mappings_made_ = 0;       // since they were last counted
  Budget reading_{0.001, 250ms};
};

}  // namespace lw
