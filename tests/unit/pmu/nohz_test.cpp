#include <gtest/gtest.h>

#include "machines.h"

namespace lw::pmu {
namespace {

Plan spared(Tree& tree, const std::string& nohz_full, bool may_fix_periods) {
  tree.put("/sys/devices/system/cpu/nohz_full", nohz_full);
  Plan made = plan(tree.roots(), {.frequency = 1000}).value_or(Plan{});
  spare_nohz_full(tree.roots(), may_fix_periods, made);
  return made;
}

// Each event's period; 0 for a frequency.
std::vector<uint64_t> periods(const Plan& plan) {
  std::vector<uint64_t> all;
  all.reserve(plan.events.size());
  for (const Event& event : plan.events) {
    all.push_back(event.attr.freq ? 0 : event.attr.sample_period);
  }
  return all;
}

TEST(NohzFull, GetsFixedPeriodsThatTheDriversTake) {
  EXPECT_EQ(periods(spared(Tree().sapphire_rapids(), "2-3", true)),
            (std::vector<uint64_t>{20'001, 2'000'001}));
  EXPECT_EQ(periods(spared(Tree().zen(0x19, 0x11), "2-3", true)), std::vector<uint64_t>{4'000'016});
}

TEST(NohzFull, AFrequencyThatWasAskedForStaysWithAWarning) {
  const Plan plan = spared(Tree().zen(0x19, 0x11), "2-3", false);
  EXPECT_EQ(periods(plan), std::vector<uint64_t>{0});
  EXPECT_TRUE(plan.notes.at(0).starts_with("a frequency keeps the tick"));
}

TEST(NohzFull, OtherMachinesKeepTheirFrequency) {
  for (const char* none : {"", "(null)"}) {
    const Plan plan = spared(Tree().zen(0x19, 0x11), none, true);
    EXPECT_EQ(periods(plan), std::vector<uint64_t>{0});
    EXPECT_TRUE(plan.notes.empty());
  }
}

}  // namespace
}  // namespace lw::pmu
