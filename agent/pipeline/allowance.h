#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "pipeline/probe_plan.h"
#include "sources/batch.h"
#include "sys/clock.h"

namespace lw {

// What bursts may cost. Probers of one kind share it, so that more views cost no more bursts.
class Allowance {
 public:
  struct Spent {
    std::span<const Candidate> threads;
    std::span<const Trap> traps;
    Duration own_time{};
    bool doubtful = false;  // on a line that has shown no sign of a fight
  };

  Allowance(bool always_on, unsigned cpus, bool is_safe);

  // Whether this kernel can end a burst.
  [[nodiscard]] bool is_safe() const { return is_safe_; }
  [[nodiscard]] bool allows(Time now) const { return machine_.allows(now); }
  [[nodiscard]] bool allows_doubtful(Time now) const { return doubtful_.allows(now); }
  [[nodiscard]] bool allows_process(int pid, Time now) const;
  void charge(const Spent& spent, Time now);

 private:
  bool always_on_;
  bool is_safe_;
  absl::flat_hash_map<int, Budget> by_process_;
  Budget machine_;
  Budget doubtful_;
};

}  // namespace lw
