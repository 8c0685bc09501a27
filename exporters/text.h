#pragma once

#include <string>

#include "exporters/baseline.h"
#include "exporters/sheet.h"
#include "snapshot/snapshot.h"

namespace lw {

// The report for a terminal: the answer first, and no line wider than 100 columns.
std::string render_text(const snapshot::Snapshot& snapshot, const Comparison* comparison = nullptr);

// Its parts, for a snapshot that has been made harmless.
void put_finding(Sheet& out, const snapshot::Snapshot& run, size_t index, size_t most_rows);
void put_groups(Sheet& out, const snapshot::Grouping& grouping, size_t most);
void put_latencies(Sheet& out, const snapshot::Event& event);

}  // namespace lw
