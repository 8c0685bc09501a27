#pragma once

#include <string>
#include <vector>

#include "snapshot/snapshot.h"
#include "snapshot/view.h"

// The bodies of the screen, as lines of text. All take a snapshot that has been made harmless.
namespace lw::tui {

using Lines = std::vector<std::string>;

// What the snapshots must group by.
std::vector<GroupKeys> groupings_of_tabs();

// A heading, and then a line for each finding.
Lines findings_page(const snapshot::Snapshot& run, size_t columns);
// A finding's bytes, fields, callers and fix.
Lines finding_page(const snapshot::Snapshot& run, size_t index, size_t columns);
// `tab` is an index of groupings_of_tabs().
Lines groups_page(const snapshot::Snapshot& run, size_t tab, size_t columns);
// The source, the accounting, warnings and notes.
Lines source_page(const snapshot::Snapshot& run, size_t columns);

}  // namespace lw::tui
