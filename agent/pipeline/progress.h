#pragma once

#include <vector>

#include "snapshot/snapshot.h"
#include "sources/event_set.h"
#include "sys/clock.h"

namespace lw {

// What a source has done over some time. A view's part is the difference of two.
struct Progress {
  Duration time{};
  snapshot::Accounting accounting;
  std::vector<EventSet::Reading> readings;  // by event
};

Progress operator-(Progress later, const Progress& earlier);

}  // namespace lw
