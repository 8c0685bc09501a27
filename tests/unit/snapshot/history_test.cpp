#include "snapshot/history.h"

#include <gtest/gtest.h>

namespace lw {
namespace {

constexpr Time kStart{1h};

snapshot::Finding finding(const std::string& data, double share) {
  snapshot::Finding made{.share = share};
  made.accesses.emplace_back().data = data;
  return made;
}

TEST(History, HasEachFindingOnceAtItsPeakInTheTimeAsked) {
  History history;
  for (const auto& [minute, share] : {std::pair{0min, 0.9}, {5min, 0.2}, {6min, 0.3}}) {
    const std::string element = "slots[" + std::to_string(minute.count()) + "]";
    history.add(finding(element, share), kStart + minute, kStart + minute);
  }
  const Time now = kStart + 10min;
  const auto all = history.since(15min, now);
  ASSERT_EQ(all.size(), 1U);
  EXPECT_EQ(std::tuple(all[0].share, all[0].seen->first, all[0].seen->last),
            std::tuple(0.9, 600U, 240U));
  EXPECT_EQ(history.since(7min, now).at(0).share, 0.3);
  EXPECT_TRUE(history.since(3min, now).empty());
}

TEST(History, KeepsOnlyTheCostliestOfTheLastQuarterHour) {
  History history;
  for (int second = 0; second < 3600; ++second) {
    const Time now = kStart + std::chrono::seconds(second);
    history.add(finding("field" + std::to_string(second), second % 60 / 100.0), now, now);
  }
  const auto kept = history.since(1h, kStart + 1h);
  EXPECT_LE(kept.size(), 17U * 20);
  EXPECT_GE(kept.size(), 15U * 20);
  EXPECT_GE(kept.back().share, 0.4);
}

}  // namespace
}  // namespace lw
