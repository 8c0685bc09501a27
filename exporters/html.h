#pragma once

#include <string>

#include "exporters/baseline.h"
#include "snapshot/snapshot.h"

namespace lw {

// One page that needs neither the network nor a script.
std::string render_html(const snapshot::Snapshot& snapshot, const Comparison* comparison = nullptr);

}  // namespace lw
