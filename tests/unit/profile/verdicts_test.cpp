#include <gmock/gmock.h>

#include <random>

#include "scene.h"

namespace lw {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using enum Verdict;

constexpr Means kHardware{.transfers = true};
constexpr Means kWatching{.watching = true};

std::vector<Verdict> verdicts(const std::vector<Act>& acts, Means means = {}) {
  return Scene().play(acts).verdicts(means);
}

TEST(Verdict, FollowsFromWhoWritesWhichBytes) {
  EXPECT_THAT(verdicts({{1, 0}, {2, 56}}), ElementsAre(false_sharing));
  EXPECT_THAT(verdicts({{1, 0, LW_OP_RMW, 4}, {2, 4, LW_OP_RMW, 4}}), ElementsAre(false_sharing));
  EXPECT_THAT(verdicts({{1, 0, LW_OP_STORE}, {2, 8, LW_OP_LOAD}}), ElementsAre(false_sharing));
  EXPECT_THAT(verdicts({{1, 8}, {2, 8}}), ElementsAre(true_sharing));
  EXPECT_THAT(verdicts({{1, 0, LW_OP_STORE}, {2, 4, LW_OP_LOAD, 4}}), ElementsAre(true_sharing));
  EXPECT_THAT(verdicts({{1, 0}, {2, 0}, {3, 32}}), ElementsAre(mixed));
}

TEST(Verdict, DataUnderALockIsSharedAsTrulyAsTheLock) {
  const auto lock = [](int tid) { return Act{.tid = tid, .size = 4, .acquires = true}; };
  EXPECT_THAT(verdicts({lock(1), lock(2), {1, 40}, {2, 40}}), ElementsAre(true_sharing));
}

TEST(Verdict, FollowsTasksThatMoveBetweenThreads) {
  Scene own;
  Scene common;
  Scene both;
  for (int round = 0; round < 20; ++round) {
    const int a = 1 + round % 2;
    const int b = 3 - a;
    own.play({{a, 0}, {b, 8}}, 10);
    common.play({{a, 0}, {b, 0}}, 10);
    both.play({{a, 0}, {b, 0}, {a, 8}, {b, 16}}, 10);
  }
  EXPECT_THAT(own.verdicts(), ElementsAre(false_sharing));
  EXPECT_THAT(common.verdicts(), ElementsAre(true_sharing));
  EXPECT_THAT(both.verdicts(), ElementsAre(mixed));
}

TEST(Verdict, DoesNotSetAThreadAgainstThoseThatCameBefore) {
  for (const unsigned second : {0, 8}) {
    Scene scene;
    for (int tid = 1; tid < 100; tid += 2) {
      scene.play({{.tid = tid, .cpu = tid / 2 % 2}, {.tid = tid + 1, .offset = second, .cpu = 2}},
                 1);
      scene.process->threads[tid].exited = scene.process->threads[tid + 1].exited = true;
    }
    EXPECT_THAT(scene.verdicts(), ElementsAre(second ? false_sharing : true_sharing));
  }
}

TEST(Verdict, IsNoneForThreadsThatEachStartAfterTheLastHasExited) {
  Scene scene;
  for (int tid = 1; tid < 100; ++tid) {
    scene.play({{.tid = tid, .cpu = tid % 2}}, 1);
    scene.process->threads[tid].exited = true;
  }
  EXPECT_THAT(scene.verdicts({}), IsEmpty());
}

TEST(Verdict, IsNotSwayedByAThreadThatFreesTheObject) {
  Scene scene;
  scene.play({{.tid = 1}, {.tid = 2, .offset = 8}}, 20);
  for (const uint64_t offset : {0, 8}) {
    for (const lw_op op : {LW_OP_LOAD, LW_OP_STORE}) {
      scene.profile.add_trap(
          {.sample = {.ip = op, .addr = kLine + offset, .tid = 3, .cpu = 1, .size = 8}, .op = op},
          scene.process);
    }
  }
  EXPECT_THAT(scene.verdicts(), ElementsAre(false_sharing));
}

TEST(Verdict, IsTrueForFieldsThatAllUseAtRandom) {
  std::mt19937 random(2);
  for (int round = 0; round < 100; ++round) {
    Scene scene;
    const unsigned fields = 2 + random() % 7;
    for (int i = 0; i < 1000; ++i) scene.sample({1 + i % 2, unsigned(random() % fields * 8)});
    ASSERT_THAT(scene.verdicts(), ElementsAre(true_sharing)) << round;
  }
}

TEST(Verdict, GoesByAddressesWhereSizesAreUnknown) {
  EXPECT_THAT(verdicts({{1, 0, LW_OP_RMW, 0}, {2, 4, LW_OP_RMW, 0}}), ElementsAre(false_sharing));
  EXPECT_THAT(verdicts({{1, 4, LW_OP_RMW, 0}, {2, 4, LW_OP_RMW, 0}}), ElementsAre(true_sharing));
}

TEST(Verdict, HoldsForAnyLayoutOfPrivateOrCommonFields) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const uint8_t size = 1 << random() % 4;
    std::vector<unsigned> offsets;
    for (unsigned offset = 0; offset < 64; offset += size) offsets.push_back(offset);
    std::ranges::shuffle(offsets, random);
    std::vector<Act> apart;
    std::vector<Act> together;
    for (int tid = 1, threads = 2 + int(random() % 6); tid <= threads; ++tid) {
      const lw_op op = tid == 1 ? LW_OP_RMW : lw_op(1 + random() % 3);
      apart.push_back({tid, offsets[tid], op, size});
      together.push_back({tid, offsets[0], op, size});
    }
    ASSERT_THAT(verdicts(apart), ElementsAre(false_sharing)) << round;
    ASSERT_THAT(verdicts(together), ElementsAre(true_sharing)) << round;
  }
}

TEST(Contention, NeedsAWriterAndTwoCpusAtOnce) {
  EXPECT_THAT(verdicts({{1, 0}}), IsEmpty());
  EXPECT_THAT(verdicts({{1, 0, LW_OP_LOAD}, {2, 8, LW_OP_LOAD}}), IsEmpty());
  EXPECT_THAT(verdicts({{.tid = 1, .cpu = 0}, {.tid = 2, .offset = 8, .cpu = 0}}), IsEmpty());
  EXPECT_THAT(verdicts({{.tid = 1, .cpu = 0}, {.tid = 1, .cpu = 1}}), IsEmpty());
  EXPECT_THAT(Scene().play({{1, 0}, {2, 8}}, 50, 20).verdicts(), IsEmpty());
}

TEST(Contention, NeedsACostAndEvidence) {
  EXPECT_THAT(Scene().play({{1, 0}, {2, 8}}, 3).verdicts(), IsEmpty());
  const std::vector<Act> elsewhere = {{.tid = 1, .line = 0}};
  EXPECT_THAT(Scene().play({{1, 0}, {2, 8}}, 10).play(elsewhere, 5000).verdicts(), IsEmpty());
  EXPECT_THAT(Scene().play({{1, 0}, {2, 8}}, 10).play(elsewhere, 500).verdicts(),
              ElementsAre(false_sharing));
}

TEST(Contention, IsNotHiddenByBusierNeighbours) {
  const auto neighbour = std::make_shared<Process>(Process{.pid = 200});
  Scene scene;
  scene.play({{1, 0}, {2, 8}}, 10).play({{.tid = 3, .line = 0, .process = neighbour}}, 5000);
  EXPECT_THAT(scene.verdicts(), ElementsAre(false_sharing));
}

TEST(Contention, EqualPrivateAddressesAreNotOneLine) {
  const auto other = std::make_shared<Process>(Process{.pid = 200});
  EXPECT_THAT(verdicts({{1, 0}, {.tid = 2, .offset = 8, .process = other}}), IsEmpty());
}

TEST(Contention, SharedMemoryIsOneLineAtTwoAddresses) {
  const FileRef file = std::make_shared<File>();
  std::vector<Act> acts;
  for (const int pid : {1, 2}) {
    const uint64_t start = kLine * pid;
    const auto space = std::make_shared<AddressSpace>();
    space->map({.start = start, .end = start + 4096, .file = file, .region = Region::shared});
    acts.push_back({.tid = pid,
                    .offset = 8U * pid,
                    .line = start + 64,
                    .process = std::make_shared<Process>(Process{.pid = pid, .space = space})});
  }
  EXPECT_THAT(verdicts(acts), ElementsAre(false_sharing));
}

TEST(Contention, OnHardwareRestsOnRepeatedTransfers) {
  const std::vector<Act> transfer = {{.tid = 2, .offset = 8, .op = LW_OP_LOAD, .hitm = true}};
  Scene scene;
  scene.play({{1, 0, LW_OP_STORE}, {2, 8, LW_OP_LOAD}});
  EXPECT_THAT(scene.verdicts(kHardware), IsEmpty());
  EXPECT_THAT(scene.play(transfer, 1).verdicts(kHardware), IsEmpty());
  EXPECT_THAT(scene.play(transfer, 9).verdicts(kHardware), ElementsAre(false_sharing));
}

TEST(Watchpoints, HaveTheLastWord) {
  Scene scene;
  scene.play({{1, 0}, {2, 8}});
  EXPECT_THAT(scene.verdicts(kWatching), IsEmpty());
  EXPECT_EQ(assess(scene.profile, kWatching).suspects.size(), 1U);
  scene.line().watch = {.cleared = 3};
  EXPECT_THAT(scene.verdicts(), IsEmpty());
  scene.line().watch = {.handovers = 100, .confirmed = 1};
  EXPECT_THAT(scene.verdicts(kWatching), ElementsAre(false_sharing));
}

TEST(Watchpoints, OnOneHotLineVouchForItsLikesThatInterleave) {
  Scene scene;
  for (const uint64_t line : {kLine, kLine + 64}) {
    scene.play({{.tid = 1, .line = line}, {.tid = 2, .offset = 8, .line = line}});
    scene.line(line).watch = {.cleared = 3};
  }
  scene.play({{.tid = 1, .line = kLine + 128}, {.tid = 2, .offset = 8, .line = kLine + 128}}, 2,
             50);
  EXPECT_THAT(scene.verdicts(), IsEmpty());
  scene.line().watch = {.handovers = 100, .confirmed = 1};
  EXPECT_THAT(scene.verdicts(), ElementsAre(false_sharing, false_sharing));
}

TEST(Watchpoints, NeverGoToAKernelAddress) {
  constexpr uint64_t kKernel = 0xffff888000001000;
  Scene scene;
  scene.play({{.tid = 1, .line = kKernel}, {.tid = 2, .offset = 8, .line = kKernel}});
  EXPECT_THAT(assess(scene.profile, kWatching).suspects, IsEmpty());
  EXPECT_THAT(scene.verdicts(kWatching), ElementsAre(false_sharing));
}

TEST(Watchpoints, OnAFewOfManyObjectsSpeakForAll) {
  Scene scene;
  for (uint64_t line = kLine; line < kLine + 1000UL * 64; line += 64) {
    scene.play({{.tid = 1, .line = line}, {.tid = 2, .offset = 8, .line = line}}, 2);
  }
  const std::vector<Suspect> suspects = assess(scene.profile, kWatching).suspects;
  ASSERT_EQ(suspects.size(), 3U);
  EXPECT_THAT(scene.verdicts(kWatching), IsEmpty());
  for (const Suspect& suspect : suspects) {
    scene.profile.find(suspect.id)->watch = {.handovers = 10, .confirmed = 1};
  }
  EXPECT_THAT(scene.verdicts(kWatching),
              testing::AllOf(testing::SizeIs(1000), Each(false_sharing)));
}

TEST(Profile, KeepsAHotLineUnderAFloodAndCountsWhatItDrops) {
  constexpr uint64_t kCold = 100'000;
  Scene scene{.profile = Profile(64, 1000)};
  for (uint64_t i = 1; i <= kCold; ++i) {
    scene.sample({.tid = 1, .line = kLine + 64 * i});
    if (i % 200 == 1) scene.play({{1, 0}, {2, 8}}, 1);
  }
  EXPECT_EQ(scene.line().amount.samples, kCold / 100);
  EXPECT_LE(scene.profile.lines().size(), 1000U);
  EXPECT_EQ(scene.profile.evicted() + scene.profile.lines().size() - 1, kCold);
}

TEST(Profile, ForgetsAnEndedProcessThatAnotherViewHasSeenToo) {
  std::array<Scene, 2> views;
  auto process = std::make_shared<Process>(Process{.pid = 7});
  const std::weak_ptr<Process> watched = process;
  for (Scene& view : views) view.sample({.tid = 7, .process = process});
  std::exchange(process, nullptr)->ended = true;
  for (Scene& view : views) view.profile.age();
  EXPECT_TRUE(watched.expired());
}

TEST(Profile, ForgetsWhatHasStopped) {
  Scene scene;
  scene.play({{1, 0}, {2, 8}}, 64);
  scene.profile.age();
  EXPECT_EQ(scene.line().amount.samples, 64U);
  for (int i = 0; i < 7; ++i) scene.profile.age();
  EXPECT_THAT(scene.profile.lines(), IsEmpty());
}

}  // namespace
}  // namespace lw
