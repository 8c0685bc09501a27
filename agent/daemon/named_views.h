#pragma once

#include <vector>

#include "daemon/agent.h"
#include "pipeline/pipeline.h"

namespace lw {

// The views of the config file, in a pipeline.
class NamedViews {
 public:
  // Those that stay the same keep their counters. After an error nothing has changed.
  Result<> set(const std::vector<NamedView>& wanted, Pipeline& pipeline);

 private:
  std::vector<LiveView*> views_;
};

}  // namespace lw
