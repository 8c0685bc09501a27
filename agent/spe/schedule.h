#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <optional>
#include <utility>

namespace lw::spe {

// Who ran where and when. A record of SPE names its thread at most, and often not even that.
// Facts may come in any order.
class Schedule {
 public:
  struct Task {
    uint32_t pid = -1;
    uint32_t tid = -1;
  };

  // From this time on, the thread belongs to the process.
  void add_thread(uint64_t time, Task task);
  // From this time on, the CPU runs the thread.
  void add_turn(uint32_t cpu, uint64_t time, Task task);
  // A record of a context switch, by `task` and with the `other` that a CPU-wide one names.
  void add_switch(uint32_t cpu, uint64_t time, bool leaves, Task task, std::optional<Task> other);

  // `context` is the thread that the record itself names. The pid is -1 if nothing tells it.
  [[nodiscard]] Task find(uint32_t cpu, uint64_t time, std::optional<uint32_t> context) const;
  // Only the turns of one CPU that had not ended by then.
  [[nodiscard]] Schedule since(uint32_t cpu, uint64_t time) const;

 private:
  using History = absl::btree_map<std::pair<uint32_t, uint64_t>, Task>;

  History threads_;
  History turns_;
};

}  // namespace lw::spe
