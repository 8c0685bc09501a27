#pragma once

#include <vector>

#include "exporters/sheet.h"
#include "exporters/words.h"

// Memory bandwidth and other uncore counts, as rates over the report's time.
namespace lw {

// One fact for each socket, and one for the other events.
void add_traffic(const snapshot::Snapshot& run, std::vector<words::Fact>& facts);
// A row for each memory controller.
void put_traffic(Sheet& out, const snapshot::Snapshot& run);

}  // namespace lw
