#include "pipeline/allowance.h"

#include <algorithm>

namespace lw {
namespace {

struct Parts {
  double of_thread;     // of a thread's time that bursts may take
  Duration head_start;  // of that budget
  double of_machine;    // the agent's own work included
  double doubtful;      // of the machine
  Duration trap_cost;
};
// The agent's bursts are short and far apart, so each trap bears more of the arming.
constexpr Parts kPartsAlwaysOn{0.001, 0ms, 0.001, 0.0002, 20us};
constexpr Parts kPartsOnDemand{0.004, 8ms, 0.007, 0.001, 9us};

constexpr Duration kArmingCost = 200us;
// This holds the agent to one burst a second for a process.
constexpr Duration kBurstCostAlwaysOn = 1ms;

const Parts& parts_of(bool always_on) {
  return always_on ? kPartsAlwaysOn : kPartsOnDemand;
}

}  // namespace

Allowance::Allowance(bool always_on, unsigned cpus, bool is_safe)
    : always_on_(always_on),
      is_safe_(is_safe),
      machine_(parts_of(always_on).of_machine * std::max(1U, cpus), 30ms),
      doubtful_(parts_of(always_on).doubtful * std::max(1U, cpus), 0ms) {}

bool Allowance::allows_process(int pid, Time now) const {
  const auto budget = by_process_.find(pid);
  return budget == by_process_.end() || budget->second.allows(now);
}

void Allowance::charge(const Spent& spent, Time now) {
  const Parts& parts = parts_of(always_on_);
  const Duration cost = spent.own_time + parts.trap_cost * spent.traps.size();
  machine_.spend(now, cost);
  if (spent.doubtful) doubtful_.spend(now, cost);

  absl::flat_hash_map<int, Duration> delays;  // by process: of its most trapped thread
  for (const Candidate& thread : spent.threads) {
    const auto own = std::ranges::count(
        spent.traps, thread.tid, [](const Trap& trap) { return int(trap.access.sample.tid); });
    Duration& delay = delays[thread.process->pid];
    delay = always_on_ ? kBurstCostAlwaysOn
                       : std::max<Duration>(delay, kArmingCost + parts.trap_cost * own);
  }
  absl::erase_if(by_process_, [&](const auto& entry) { return entry.second.next() + 1min < now; });
  for (const auto& [pid, delay] : delays) {
    by_process_.try_emplace(pid, parts.of_thread, parts.head_start).first->second.spend(now, delay);
  }
}

}  // namespace lw
