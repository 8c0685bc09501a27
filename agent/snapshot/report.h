#pragma once

#include <functional>

#include "snapshot/breakdown.h"
#include "snapshot/finding.h"
#include "snapshot/view.h"

namespace lw {

inline constexpr Duration kLongestNaming = 120s;
inline constexpr const char* kNamingCutShort = "Naming was cut short, so some names are missing.";

// A profile, live or recorded, with what it takes to report on it.
struct ReportParts {
  const Profile& profile;
  const Breakdown& breakdown;
  Means means;
  NameBook& names;
  FindingContext context;
  View view;
  std::function<bool()> interrupted;  // ends the wait for names
};

// Judges, names, groups and sorts the contended lines. Returns whether every name had come.
bool add_findings(const ReportParts& parts, snapshot::Snapshot& snapshot);

// Returns false if it gave up.
bool wait_for_names(const NameBook::Answers& answers,
                    const std::function<bool()>& interrupted = {});

}  // namespace lw
