#pragma once

#include <functional>

#include "snapshot/finding.h"
#include "snapshot/view.h"

namespace lw {

// A finished profile, live or recorded, with what it takes to report on it.
struct ReportParts {
  const Profile& profile;
  Means means;
  NameBook& names;
  FindingContext context;
  View view;
  std::function<bool()> interrupted;  // ends the wait for names
};

// Judges, names, groups and sorts the contended lines.
void add_findings(const ReportParts& parts, snapshot::Snapshot& snapshot);

// Waits for the names that have been asked for. Returns false if it gave up.
bool wait_for_names(const NameBook& names, const std::function<bool()>& interrupted = {});

}  // namespace lw
