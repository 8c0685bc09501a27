#pragma once

#include <string>
#include <vector>

#include "cli/doctor_loop.h"
#include "profile/profile.h"
#include "snapshot/snapshot.h"

namespace lw::cli {

// No check may hold an address: people paste them into bug reports.
struct Check {
  enum class Status { ok, skipped, warning, failed };

  std::string name;
  Status status = Status::ok;
  std::string detail;
  std::string fix;
};

// One check for each source that did not open.
std::vector<Check> check_passed_over(const std::vector<snapshot::SourceStatus>& tried);

// Holds what was made of the loop against what it did.
std::vector<Check> check_profile(const ContendedLoop& loop, const Profile& profile,
                                 const snapshot::Snapshot& report);

}  // namespace lw::cli
