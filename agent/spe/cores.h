#pragma once

#include <cstdint>
#include <span>

#include "spe/packets.h"

namespace lw::spe {

// The bits of perf_event_attr.config that choose operations. With none, SPE samples all.
inline constexpr uint64_t kBranchFilter = 1ULL << 32;
inline constexpr uint64_t kLoadFilter = 1ULL << 33;
inline constexpr uint64_t kStoreFilter = 1ULL << 34;

// The lw_op mask of an event with this config.
unsigned ops_of(uint64_t config);
// perf's name for the event that samples these.
const char* event_name(unsigned ops);

// What one design of core means by its records.
class Core {
 public:
  struct Source {
    uint16_t code;
    uint64_t meaning;  // parts of data_src
  };

  // By the main id register. Of a design that we do not know, only the events are understood.
  explicit Core(uint64_t midr = 0);

  [[nodiscard]] bool is_known() const { return !sources_.empty(); }
  // The lw_field bits of its samples.
  [[nodiscard]] unsigned fields() const;
  // The word that a PMU's driver would have given.
  [[nodiscard]] uint64_t data_src(const Operation& operation) const;

 private:
  std::span<const Source> sources_;
};

}  // namespace lw::spe
