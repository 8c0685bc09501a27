#pragma once

#include <span>
#include <vector>

#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/result.h"

namespace lw {

inline constexpr size_t kWatchpointsPerThread = 4;

struct Watchpoint {
  uint64_t word = 0;  // the address of 8 aligned bytes
  bool writes_only = false;
};

struct WatchedThread {
  int tid = 0;
  std::vector<Watchpoint> watchpoints;
};

// Watchpoints on some threads. Once armed, the kernel ends them by itself: each after a number of
// traps, and all of a thread's after it has run for a time. So they do no harm if the agent stops.
class Burst {
 public:
  struct Limits {
    unsigned traps = 0;
    Duration cpu_time{};
  };

  // Skips threads that have exited. ENOSPC means that another tool holds the registers.
  static Result<Burst> open(std::span<const WatchedThread> threads, Limits limits, int program);

  // In the order given.
  void arm() const;

 private:
  struct Group {
    // Destroyed last: without their leader, the watchpoints would run on by themselves.
    Fd clock;
    std::vector<Fd> watchpoints;
  };

  static Result<Group> open_group(const WatchedThread& thread, Limits limits, int program);

  std::vector<Group> groups_;
};

// The agent's first look at a line. Busy words soon fall silent, and let their threads run on to
// the rare ones.
inline constexpr Burst::Limits kSurvey{8, 700us};

// While this is open, the kernel does not patch its scheduler on every CPU around each burst.
Result<Fd> keep_scheduler_hooks();

}  // namespace lw
