#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "bpf/classify.h"

namespace lw {

struct CounterInfo {
  std::string_view name;
  unsigned field;  // the lw_field that an event needs to measure it, or 0
  unsigned op;     // the lw_op that an event must sample to measure it, or 0
  std::string_view meaning;
};

inline constexpr std::array<CounterInfo, LW_COUNTER_COUNT> kCounters = {{
#define LW_ROW(id, name, field, op, meaning) {#name, field, op, meaning},
    LW_COUNTERS(LW_ROW)
#undef LW_ROW
}};

inline constexpr std::array<std::string_view, LW_LEVEL_COUNT> kLevelNames = {
#define LW_ROW(id, name) #name,
    LW_LEVELS(LW_ROW)
#undef LW_ROW
};

// The LW_BIT of each counter that an event with these lw_field and lw_op bits measures.
constexpr uint64_t measured_counters(unsigned fields, unsigned ops) {
  uint64_t mask = 0;
  for (size_t i = 0; i < kCounters.size(); ++i) {
    const CounterInfo& counter = kCounters[i];
    if ((counter.field & ~fields) == 0 && (counter.op & ~ops) == 0) mask |= 1ULL << i;
  }
  return mask;
}

// A value for each lw_counter.
struct Counts : std::array<uint64_t, LW_COUNTER_COUNT> {
  Counts() : array{} {}

  void add_class(uint64_t sample_class, uint64_t amount) {
    for (uint64_t rest = sample_class & ((1ULL << LW_COUNTER_COUNT) - 1); rest; rest &= rest - 1) {
      (*this)[std::countr_zero(rest)] += amount;
    }
  }
  Counts& operator+=(const Counts& other) {
    for (size_t i = 0; i < size(); ++i) (*this)[i] += other[i];
    return *this;
  }
};

struct Amount {
  uint64_t samples = 0;
  double weight = 0;  // CPU seconds, latency cycles times period, or samples

  Amount& operator+=(const Amount& other) {
    samples += other.samples;
    weight += other.weight;
    return *this;
  }
};

// The loads that one level served.
struct Latency {
  uint64_t samples = 0;
  uint64_t cycles = 0;
  std::array<uint64_t, LW_BUCKETS> buckets{};  // not cumulative; see lw_bucket

  Latency& operator+=(const Latency& other) {
    samples += other.samples;
    cycles += other.cycles;
    for (size_t i = 0; i < buckets.size(); ++i) buckets[i] += other.buckets[i];
    return *this;
  }
};

}  // namespace lw
