#pragma once

#include <vector>

#include "sources/perf.h"
#include "spe/packets.h"
#include "spe/schedule.h"
#include "sys/clock.h"

namespace lw {

// Where one CPU's SPE writes its records, and the ring that tells of them and of context switches.
// Events that write to that ring must sample kSampleType.
class TraceBuffer {
 public:
  static constexpr uint64_t kSampleType = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

  struct Haul {
    std::vector<spe::Operation> operations;
    spe::Schedule schedule;  // who ran meanwhile, as CPU 0
    uint64_t damaged = 0;
    uint64_t overflows = 0;
    uint64_t collisions = 0;
  };

  // Both sizes are powers of two, and at least two pages.
  static Result<TraceBuffer> map(const Fd& event, size_t ring_bytes, size_t trace_bytes);

  [[nodiscard]] bool is_half_full();
  // What the driver has handed over since the last call, which is all from before `flushed`.
  Haul drain(Time flushed);

 private:
  TraceBuffer(PerfRing ring, Mapped trace) : ring_(std::move(ring)), trace_(std::move(trace)) {}
  void decode_until(uint64_t end, Haul& haul);

  PerfRing ring_;
  Mapped trace_;
  spe::Decoder decoder_;
  uint64_t position_ = 0;
  spe::Schedule recent_;  // for the records that the driver still holds
};

}  // namespace lw
