#pragma once

#include <cstdint>
#include <optional>

#include "sys/clock.h"

namespace lw {

// Lowers the agent's sampling rate while it costs more than its budget, and raises it again after.
class Governor {
 public:
  // Since the start.
  struct Spent {
    Time when{};
    Duration cpu_time{};  // of the sampling thread
    uint64_t samples = 0;
    uint64_t records = 0;  // of forks, execs, mappings and exits
  };

  // `interrupt` is what one sample is taken to cost the CPU that it hits.
  Governor(unsigned full_rate, Duration interrupt, Spent start)
      : full_rate_(full_rate), rate_(full_rate), interrupt_(interrupt), last_(start) {}

  // Leaves what was spent until then out of the next review.
  void skip_to(const Spent& spent) { last_ = spent; }

  // The new rate, if it should change.
  std::optional<unsigned> review(const Spent& spent, unsigned cpus);

 private:
  unsigned full_rate_;
  unsigned rate_;
  Duration interrupt_;
  Spent last_;
};

}  // namespace lw
