#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "bpf/registers.h"
#include "bpf/table.h"
#include "decode/recover.h"
#include "process/task_change.h"
#include "profile/observation.h"

namespace lw {

struct Trap {
  Observation access;  // at the watched word and without a size, if its address is unknown
  uint64_t word = 0;
  bool provisional = false;  // the next burst will know the address
  std::array<uint64_t, LW_VALUE_IP + 1> registers{};
  std::vector<uint8_t> stack;  // of the first trap of each thread and instruction
};

// What a source has gathered since it was last drained.
struct Batch {
  // A row without a key has only time, which the timer spent on what the source leaves out.
  std::vector<lw_row> rows;
  std::vector<Observation> observations;  // by time
  std::vector<Trap> traps;                // by time
  std::vector<TaskChange> changes;        // by time, with all that came before any sample
};

// An observation as a row of the counters. Only with LW_DETAILED is its latency bucket exact.
inline lw_row row_of(const Observation& observation) {
  const lw_sample& sample = observation.sample;
  lw_row row{.key = lw_classify(sample.data_src, sample.addr && !observation.miss) |
                    uint64_t{sample.event} << LW_EVENT_SHIFT,
             .cgroup = sample.cgroup,
             .periods = sample.period,
             .latency = observation.latency,
             .cost = observation.latency ? uint64_t(observation.weight) : 0,
             .samples = uint32_t(observation.samples),
             .pid = sample.pid,
             .slots = observation.slots};
  row.buckets[lw_bucket(sample.latency)] = row.samples;
  return row;
}

// What became of a source's samples since it started.
struct Fates {
  uint64_t taken = 0;
  uint64_t filtered = 0;
  uint64_t table_full = 0;
  uint64_t ring_full = 0;
  uint64_t during_burst = 0;
  uint64_t evicted = 0;
  uint64_t damaged = 0;
  // Times that a trace lost an unknown number of samples, which are not among those taken.
  uint64_t overflows = 0;
  uint64_t collisions = 0;
  uint64_t lost_traps = 0;  // which are not samples
};

}  // namespace lw
