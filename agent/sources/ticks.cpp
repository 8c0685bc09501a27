#include "sources/ticks.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace lw {
namespace {

using decode::Miss;

Observation observation_of(const lw_registers& record, const decode::Recovered& found) {
  Observation observation{.sample = record.sample,
                          .last_time = record.sample.time,
                          .weight = double(record.sample.period) / 1e9,
                          .thread_pointer = record.thread_pointer,
                          .miss = uint8_t(found.miss),
                          .stack_slot = found.miss == Miss::stack};
  if (!found.shape) return observation;
  observation.op = found.shape->op;
  observation.acquires = found.shape->acquires;
  observation.only_checks = found.shape->only_checks;
  observation.sample.ip = found.ip;
  observation.sample.data_src = found.shape->op * LW_SRC_LOAD | found.shape->locked * LW_SRC_LOCKED;
  if (found.address) {
    observation.sample.addr = found.address;
    observation.sample.size = found.shape->size;
  }
  return observation;
}

void count(const Observation& tick, const lw_filter& filter, Batch& batch, Fates& fates) {
  lw_row& row = batch.rows.emplace_back(row_of(tick));
  if (lw_keeps(&filter, &tick.sample)) {
    batch.observations.push_back(tick);
  } else {
    row.key = 0;
    ++fates.filtered;
  }
}

}  // namespace

void drain_ticks_and_traps(Programs& programs, const lw_filter& filter, Batch& batch,
                           Fates& fates) {
  std::vector<Observation> ticks;
  absl::flat_hash_map<uint32_t, std::pair<uint64_t, uint64_t>> trapped;  // by thread: from, until
  programs.drain_ring([&](const lw_registers& record, std::span<const uint8_t> stack) {
    const decode::Recovered found =
        record.is_trap ? decode::recover_trap(record) : decode::recover_tick(record);
    if (found.recipe) programs.learn(*found.recipe);
    if (!record.is_trap) {
      Observation& tick = ticks.emplace_back(observation_of(record, found));
      tick.slots = programs.slots().offer(tick.sample, record.task);
      return;
    }
    const uint64_t time = record.sample.time;
    trapped.try_emplace(record.sample.tid, time, time).first->second.second = time;
    if (!found.shape) return;
    Trap& trap = batch.traps.emplace_back(Trap{.access = observation_of(record, found),
                                               .word = record.sample.addr,
                                               .provisional = found.recipe.has_value(),
                                               .stack = {stack.begin(), stack.end()}});
    std::copy_n(record.values, trap.registers.size(), trap.registers.begin());
  });

  // Traps stretch the time at their line, so a tick among them would overstate it.
  constexpr uint64_t kTrapNs = 20'000;
  for (const Observation& tick : ticks) {
    const lw_sample& sample = tick.sample;
    const auto burst = trapped.find(sample.tid);
    if (burst != trapped.end() && sample.time + kTrapNs > burst->second.first &&
        sample.time < burst->second.second + kTrapNs) {
      ++fates.during_burst;
    } else {
      count(tick, filter, batch, fates);
    }
  }
}

}  // namespace lw
