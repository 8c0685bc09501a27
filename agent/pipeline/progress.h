#pragma once

#include <vector>

#include "snapshot/snapshot.h"
#include "sources/perf.h"
#include "sys/clock.h"

namespace lw {

// What a source has done over some time. A view's part is the difference of two.
struct Progress {
  Duration time{};
  snapshot::Accounting accounting;
  std::vector<PerfReading> readings;  // by event
  std::vector<snapshot::Traffic> uncore;
};

Progress operator-(Progress later, const Progress& earlier);

}  // namespace lw
