#pragma once

#include <string>

#include "snapshot/snapshot.h"

namespace lw {

// The metrics that docs/metrics.md describes, in Prometheus's text format.
std::string render_prometheus(const snapshot::Snapshot& snapshot);

}  // namespace lw
