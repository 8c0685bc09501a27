#pragma once

#include <memory>
#include <vector>

#include "pipeline/options.h"
#include "snapshot/snapshot.h"
#include "sources/source.h"

namespace lw {

struct ChosenSource {
  std::unique_ptr<Source> source;
  unsigned frequency = 0;  // 0 with a fixed period, or where an event has a rate of its own
  unsigned on_demand = 0;  // the rate of `run` and `top` for this source
  std::vector<std::string> notes;
};

// Opens the best source that the options allow. `tried` gets one entry for each attempt.
Result<ChosenSource> choose_source(const Options& options, CgroupNames& cgroups,
                                   std::vector<snapshot::SourceStatus>& tried);

}  // namespace lw
