#include "snapshot/fix.h"

#include <gtest/gtest.h>

#include <map>

#include "../profile/scene.h"

namespace lw {
namespace {

// The fix for a line on which these acts happen, with the names of its offsets.
std::string fix(const std::vector<Act>& acts, const std::map<unsigned, DataName>& data,
                const std::string& language = "c++") {
  Scene scene;
  Instance instance{assess(scene.play(acts).profile, {}).contended.at(0)};
  std::map<unsigned, Names> names;
  for (const auto& [offset, name] : data) names[offset] = {.data = name, .language = language};
  for (const Use& use : scene.line().uses) {
    instance.names.push_back(names.contains(use.offset) ? &names[use.offset] : nullptr);
  }
  return suggest_fix(instance, instance.contention.verdict, 64);
}

DataName field(const std::string& name, bool lock = false) {
  DataName data{.text = "Stats." + name};
  data.field = name;
  data.lock = lock;
  return data;
}

TEST(Fix, AlignsTheLaterFieldInTheProgramsLanguage) {
  const std::map<unsigned, DataName> data = {{0, field("hits")}, {8, field("errors")}};
  const std::string move = "Put `errors` on its own cache line, away from `hits`: ";
  EXPECT_EQ(fix({{1, 0}, {2, 8}}, data), move + "alignas(64).");
  EXPECT_EQ(fix({{1, 0}, {2, 8}}, data, "c"), move + "_Alignas(64).");
  EXPECT_EQ(fix({{1, 0}, {2, 8}}, data, "rust"), move + "wrap it in a #[repr(align(64))] struct.");
}

DataName within(const std::string& text, std::vector<Enclosure> enclosures) {
  return {.text = text, .enclosures = std::move(enclosures)};
}

TEST(Fix, PadsElementsWhoseIndexesAreNotKnown) {
  const DataName count = within("counts[]", {{"counts", "long", 8}});
  EXPECT_EQ(fix({{1, 0}, {2, 8}}, {{0, count}, {8, count}}),
            "Pad each element of `counts` from 8 to 64 bytes, and align them: alignas(64).");
}

TEST(Fix, PadsTheOutermostElementsThatMeet) {
  const DataName last = within("rows[0][11]", {{"rows", "long", 96, 88}, {"rows[0]", "long", 8}});
  const DataName next = within("rows[1][0]", {{"rows", "long", 96, 0}, {"rows[1]", "long", 8}});
  EXPECT_EQ(fix({{1, 24}, {2, 32}}, {{24, last}, {32, next}}),
            "Pad each element of `rows` from 96 to 128 bytes, and align them: alignas(64).");
}

TEST(Fix, TellsNeighbouringObjectsFromFieldsOfOne) {
  const DataName sum = within("Job.sum", {{"", "Job", 16, 0}});
  const DataName count = within("Job.count", {{"", "Job", 16, 8}});
  EXPECT_TRUE(fix({{1, 0}, {2, 8}}, {{0, sum}, {8, count}}).starts_with("Put `Job.count` on"));
  const std::string part = "Objects of `Job` lie side by side.";
  EXPECT_TRUE(fix({{1, 8}, {2, 16}}, {{8, count}, {16, sum}}).starts_with(part));
  EXPECT_TRUE(fix({{1, 0}, {2, 16}}, {{0, sum}, {16, sum}}).starts_with(part));
}

TEST(Fix, GathersInterleavedElementsIntoBlocks) {
  const DataName out = within("out[]", {{"out", "long", 8}});
  EXPECT_TRUE(fix({{1, 0}, {2, 8}, {1, 16}, {2, 24}}, {{0, out}, {8, out}, {16, out}, {24, out}})
                  .starts_with("Give each thread a block of `out` in one piece"));
}

TEST(Fix, SpeaksOfOffsetsWithoutNames) {
  EXPECT_EQ(fix({{1, 0}, {2, 24}}, {}),
            "Put the field at +24 on its own cache line, away from the field at +0: alignas(64).");
}

TEST(Fix, PadsTheElementsOfAnArray) {
  std::map<unsigned, DataName> data = {{0, {.text = "slots[0].n"}}, {16, {.text = "slots[1].n"}}};
  for (auto& [offset, name] : data) name.enclosures = {{"slots", "Slot", 16}};
  EXPECT_EQ(fix({{1, 0}, {2, 16}}, data),
            "Pad each element of `slots` from 16 to 64 bytes, and align them: alignas(64).");
}

TEST(Fix, SplitsReadMostlyFromWrittenFields) {
  EXPECT_TRUE(fix({{1, 0, LW_OP_LOAD}, {2, 8}}, {{0, field("limit")}, {8, field("used")}})
                  .starts_with("Split read-mostly `limit` from written `used`."));
}

TEST(Fix, ShardsAWholeArrayThatAllWrite) {
  const std::map<unsigned, DataName> data = {{0, within("bins[0]", {{"bins", "long", 8}})},
                                             {8, within("bins[1]", {{"bins", "long", 8}})}};
  EXPECT_TRUE(fix({{1, 0}, {2, 0}, {1, 8}, {2, 8}}, data).starts_with("Shard `bins`:"));
}

TEST(Fix, NeverPadsWhatIsTrulyShared) {
  EXPECT_EQ(fix({{1, 0}, {2, 0}}, {{0, field("hits")}}),
            "Shard `hits`: give each thread its own copy, and combine them when reading. "
            "Padding will not help.");
  EXPECT_TRUE(fix({{1, 0}, {2, 0}}, {{0, field("mutex", true)}}).starts_with("Shard the lock"));
  EXPECT_TRUE(fix({{1, 0}, {2, 0, LW_OP_LOAD}}, {{0, field("head")}}).starts_with("Write `head`"));
}

}  // namespace
}  // namespace lw
