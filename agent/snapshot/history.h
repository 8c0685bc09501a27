#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>
#include <string>

#include "snapshot/finding.h"
#include "sys/clock.h"

namespace lw {

// The agent's findings of the recent past, for the alert that has already passed.
class History {
 public:
  static constexpr Duration kLength = 15min;

  // Keeps the costliest of the problems that have had samples since the last call.
  void add(const std::vector<Problem>& problems, const FindingContext& context, Time now);
  void add(snapshot::Finding finding, Time sampled, Time now);

  // Each finding of that time once, as it was at its peak. The costliest come first. With
  // `pids`, only those in which one of them had a part.
  [[nodiscard]] std::vector<snapshot::Finding> since(Duration ago, Time now,
                                                     std::span<const int> pids = {}) const;

 private:
  struct Entry {
    snapshot::Finding peak;
    std::set<int> pids;
    Time first{};
    Time last{};
  };
  struct Minute {
    Time start{};
    std::map<std::string, Entry> entries;
  };

  std::deque<Minute> minutes_;
  Time added_{};
};

}  // namespace lw
