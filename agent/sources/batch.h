#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "bpf/registers.h"
#include "bpf/table.h"
#include "decode/recover.h"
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
  std::vector<lw_row> rows;
  std::vector<Observation> observations;  // by time
  std::vector<Trap> traps;                // by time
  double weight = 0;                      // what shares are parts of
};

// What became of a source's samples since it started.
struct Fates {
  uint64_t taken = 0;
  uint64_t filtered = 0;
  uint64_t table_full = 0;
  uint64_t ring_full = 0;
  uint64_t during_burst = 0;
  uint64_t evicted = 0;
  std::array<uint64_t, decode::kMissNames.size()> misses{};
};

}  // namespace lw
