#pragma once

#include <vector>

#include "pmu/uncore.h"
#include "snapshot/snapshot.h"
#include "sources/perf.h"

namespace lw {

// Counts events of memory controllers and caches. They belong to the machine, not to a selection.
class Uncore {
 public:
  // An event that the kernel refuses is left out, with a note.
  explicit Uncore(const std::vector<pmu::UncoreEvent>& events);

  // Since the start: the same rows each time, with amounts that never fall.
  const std::vector<snapshot::Traffic>& read();
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  struct Counter {
    Fd fd;
    size_t row = 0;
    double scale = 1;
    PerfReading last;
  };

  std::vector<Counter> counters_;
  std::vector<snapshot::Traffic> rows_;
  std::vector<std::string> notes_;
};

}  // namespace lw
