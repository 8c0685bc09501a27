#pragma once

#include <string>

#include "exporters/baseline.h"
#include "snapshot/snapshot.h"

namespace lw {

// The report for a terminal: the answer first, and no line wider than 100 columns.
std::string render_text(const snapshot::Snapshot& snapshot, const Comparison* comparison = nullptr);

}  // namespace lw
