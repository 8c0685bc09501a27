#include <gmock/gmock.h>

#include "../profile/scene.h"
#include "pipeline/allowance.h"
#include "pipeline/governor.h"
#include "pipeline/handovers.h"
#include "pipeline/probe_plan.h"

namespace lw {
namespace {

// Two threads trap by turns, `turn` times each, 10 µs apart.
std::vector<Trap> traps(int turn, lw_op op, uint16_t second_cpu = 1, uint64_t gap_ns = 10'000) {
  std::vector<Trap> traps(128);
  for (size_t i = 0; i < traps.size(); ++i) {
    const uint32_t thread = i / turn % 2;
    traps[i].access = {
        .sample = {.time = i * gap_ns, .tid = thread, .cpu = uint16_t(thread * second_cpu)},
        .op = op};
  }
  return traps;
}

TEST(Handovers, AreWritesThatPassStraightToAnotherCpu) {
  EXPECT_EQ(count_handovers(traps(1, LW_OP_RMW), 50us), 127U);
  EXPECT_EQ(count_handovers(traps(1, LW_OP_LOAD), 50us), 0U);
  EXPECT_EQ(count_handovers(traps(1, LW_OP_RMW, 0), 50us), 0U);
  EXPECT_EQ(count_handovers(traps(1, LW_OP_RMW, 1, 100'000), 50us), 0U);
  EXPECT_EQ(count_handovers(traps(16, LW_OP_RMW), 50us), 0U);
}

std::vector<uint64_t> offsets(const WatchedThread& thread) {
  std::vector<uint64_t> offsets;
  offsets.reserve(thread.watchpoints.size());
  for (const Watchpoint& watchpoint : thread.watchpoints)
    offsets.push_back(watchpoint.word - kLine);
  return offsets;
}

TEST(Confirmation, GivesEachThreadItsOwnWordsWrittenOnesFirst) {
  Scene scene;
  scene.play({{1, 0, LW_OP_LOAD}, {1, 8, LW_OP_LOAD}, {1, 16, LW_OP_LOAD}, {1, 24, LW_OP_LOAD}});
  scene.play({{1, 32}, {2, 60, LW_OP_LOAD, 4}}, 1);
  const std::vector<Candidate> candidates = {
      {scene.process, 1, kLine}, {scene.process, 2, kLine}, {scene.process, 3, kLine}};
  const std::vector<WatchedThread> threads = plan_confirmation(candidates, scene.line(), false);
  ASSERT_EQ(threads.size(), 2U);
  EXPECT_THAT(offsets(threads[0]), testing::ElementsAre(32, testing::_, testing::_, testing::_));
  EXPECT_THAT(offsets(threads[1]), testing::ElementsAre(56));
}

TEST(Confirmation, IsNotPlannedWithoutAWriter) {
  Scene scene;
  scene.play({{1, 0, LW_OP_LOAD}, {2, 8, LW_OP_LOAD}});
  const std::vector<Candidate> candidates = {{scene.process, 1, kLine}, {scene.process, 2, kLine}};
  EXPECT_TRUE(plan_confirmation(candidates, scene.line(), false).empty());
}

// Runs a governor on 4 CPUs, where the agent spends this much on each sample.
struct Machine {
  Governor governor{100, 20us, {}};
  Governor::Spent spent;
  unsigned rate = 100;

  // Returns the part of the machine that sampling costs in the end.
  double settle(Duration per_sample) {
    for (int review = 0; review < 10; ++review) {
      const unsigned samples = rate * 4 * 5;
      spent = {spent.when + 5s, spent.cpu_time + per_sample * samples, spent.samples + samples};
      rate = governor.review(spent, 4).value_or(rate);
    }
    return rate * to_seconds(per_sample + 20us);
  }
};

TEST(Governor, HoldsTheBudgetAndReturnsToTheFullRate) {
  Machine machine;
  EXPECT_THAT(machine.settle(80us), testing::AllOf(testing::Gt(0.0025), testing::Lt(0.005)));
  machine.settle(1us);
  EXPECT_NEAR(machine.rate, 100, 1);
  machine.settle(10ms);
  EXPECT_EQ(machine.rate, 25U) << "it never stops sampling";
}

TEST(Governor, CountsTheRecordsThatProcessesWrite) {
  const Governor::Spent quiet{.when = Time(1s), .samples = 100};
  Governor::Spent building = quiet;
  building.records = 4000;
  EXPECT_EQ(Governor(101, 20us, {}).review(quiet, 1), std::nullopt);
  EXPECT_LT(Governor(101, 20us, {}).review(building, 1).value_or(101), 70U);
}

TEST(Allowance, HoldsTheAgentsTrapsToAThousandthOfTheMachine) {
  Allowance allowance(/*always_on=*/true, /*cpus=*/2, /*is_safe=*/true);
  const std::vector<Trap> burst = traps(1, LW_OP_STORE);
  const Time start = Clock::now();
  size_t count = 0;
  for (Time now = start; now < start + 1000s; now += 100ms) {
    if (!allowance.allows(now)) continue;
    allowance.charge({.traps = burst}, now);
    count += burst.size();
  }
  EXPECT_NEAR(to_seconds(20us * count) / (2 * 1000), 0.001, 0.0001);
}

TEST(Budget, HoldsWorkToItsFractionAfterTheHeadStart) {
  Budget budget(0.01, 5ms);
  Duration worked{};
  const Time start = Clock::now();
  for (Time now = start; now < start + 10s; now += 1ms) {
    if (!budget.allows(now)) continue;
    budget.spend(now, 1ms);
    worked += 1ms;
  }
  EXPECT_NEAR(to_seconds(worked), 0.105, 0.0011);
}

}  // namespace
}  // namespace lw
