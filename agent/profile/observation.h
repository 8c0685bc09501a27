#pragma once

#include <cstdint>

#include "bpf/classify.h"

namespace lw {

// A locked load is half of an update.
inline lw_op sampled_op(uint64_t data_src) {
  return data_src & LW_SRC_LOCKED ? LW_OP_RMW : lw_op(lw_op_of(data_src));
}

// Samples of one thread, instruction and address, or one watchpoint trap.
struct Observation {
  lw_sample sample{};  // the first of them; `addr` is 0 if unknown
  uint64_t last_time = 0;
  uint64_t samples = 1;
  uint64_t latency = 0;  // summed
  double weight = 0;     // its part in a share: CPU seconds, latency times period, or samples
  uint64_t thread_pointer = 0;
  uint32_t slots = 0;  // the filters that kept it
  uint8_t miss = 0;    // the decode::Miss that keeps it from counting as having an address
  lw_op op = LW_OP_LOAD;
  bool acquires = false;     // by the kind of instruction that takes a lock
  bool only_checks = false;  // a check for nil, which needs none of the bytes
  bool stack_slot = false;   // of the thread's own, so of interest only if others use its line
};

}  // namespace lw
