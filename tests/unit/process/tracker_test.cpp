#include "process/tracker.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <random>

namespace lw {
namespace {

constexpr uint64_t kPage = 4096;
constexpr const char* kNoProc = "/nonexistent";

TaskChange exec(uint64_t time, int pid, const char* name) {
  return {.kind = TaskChange::exec, .time = time, .pid = pid, .tid = pid, .name = name};
}

TaskChange fork(uint64_t time, int pid, int parent) {
  return {TaskChange::fork, time, pid, pid, parent, parent};
}

TaskChange map(uint64_t time, int pid, uint64_t start, uint64_t inode, const char* path,
               bool shared = false) {
  return {.kind = TaskChange::map,
          .time = time,
          .pid = pid,
          .range = {.start = start,
                    .end = start + kPage,
                    .device = 1,
                    .inode = inode,
                    .executable = !shared,
                    .shared = shared,
                    .name = path}};
}

TEST(Tracker, AnAddressKeepsTheMeaningThatItHadWhenSampled) {
  Tracker tracker(kNoProc);
  tracker.add({map(30, 7, 0x1000, 2, "/second.so"), exec(10, 7, "app"),
               map(20, 7, 0x1000, 1, "/first.so")});
  EXPECT_EQ(tracker.at(7, 25)->code_at(0x1010).file->path, "/first.so");
  EXPECT_EQ(tracker.at(7, 35)->code_at(0x1010).file->path, "/second.so");
}

TEST(Tracker, AChildStartsWithItsParentsMappingsAndThenGoesItsOwnWay) {
  Tracker tracker(kNoProc);
  tracker.add({exec(1, 7, "app"), map(2, 7, 0x1000, 1, "/app"), fork(3, 8, 7),
               map(4, 8, 0x5000, 2, "/plugin.so")});
  const ProcessRef child = tracker.at(8, 5);
  EXPECT_EQ(child->name, "app");
  EXPECT_EQ(child->code_at(0x1000).file->path, "/app");
  EXPECT_TRUE(child->code_at(0x5000).file);
  EXPECT_FALSE(tracker.at(7, 5)->code_at(0x5000).file);
}

TEST(Tracker, ExecAndAReusedIdEachBeginAnotherProcess) {
  Tracker tracker(kNoProc);
  tracker.add({exec(1, 1, "init"), exec(1, 7, "shell"), map(2, 7, 0x1000, 1, "/shell"),
               exec(10, 7, "app"), fork(20, 7, 1)});
  const ProcessRef shell = tracker.at(7, 5);
  EXPECT_FALSE(tracker.is_current(*shell));
  const ProcessRef app = tracker.at(7, 15);
  EXPECT_TRUE(shell->ended);
  EXPECT_FALSE(app->code_at(0x1000).file);
  EXPECT_EQ(tracker.at(7, 25)->name, "init");
  EXPECT_TRUE(app->ended);
}

TEST(Tracker, SharedMemoryIsOnePlaceAtAnyAddressAndUnderAnyPath) {
  Tracker tracker(kNoProc);
  tracker.add({exec(1, 7, "a"), exec(1, 8, "b"), map(2, 7, 0x1000, 5, "/dev/shm/queue", true),
               map(2, 8, 0x9000, 5, "/mnt/queue (deleted)", true)});
  const DataPlace place = tracker.at(7, 3)->data_at(0x1040);
  EXPECT_EQ(place.region, Region::shared);
  EXPECT_EQ(tracker.sharers(place).size(), 1U) << "only a sampled process is selected";
  EXPECT_EQ(tracker.at(8, 3)->data_at(0x9040), place);
  EXPECT_EQ(tracker.sharers(place).size(), 2U);
}

TEST(Tracker, SystemVSegmentsOfUnknownNamespacesStayApart) {
  Tracker tracker(kNoProc);
  tracker.add({exec(1, 7, "a"), exec(1, 8, "b"), map(2, 7, 0x1000, 0, "/SYSV0052e2c1", true),
               map(2, 8, 0x1000, 0, "/SYSV0052e2c1", true), fork(3, 9, 7)});
  const DataPlace place = tracker.at(7, 4)->data_at(0x1000);
  EXPECT_NE(tracker.at(8, 4)->data_at(0x1000), place);
  EXPECT_EQ(tracker.at(9, 4)->data_at(0x1000), place);
}

TEST(Tracker, ReadsAProcessThatWasAlreadyRunning) {
  static int global = 1;
  void* const shared =
      ::mmap(nullptr, kPage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const auto heap = std::make_unique<std::array<char, 64>>();
  Tracker tracker("/proc");
  const ProcessRef self = tracker.at(::getpid(), 0);
  const auto region = [&](const void* at) { return self->data_at(uint64_t(at)).region; };
  EXPECT_EQ(region(&global), Region::image);
  EXPECT_EQ(region(__builtin_frame_address(0)), Region::stack);
  EXPECT_EQ(region(shared), Region::shared);
  EXPECT_NE(region(heap.get()), Region::shared);
  EXPECT_TRUE(self->code_at(uint64_t(&exec)).file->path.ends_with("process_test"));
  ::munmap(shared, kPage);
}

TEST(MapsLine, KeepsAPathWithSpacesAndRefusesTheRest) {
  const auto range = parse_maps_line("7f00-7f80 rw-s 00002000 fe:01 1234     /tmp/a b (deleted)");
  ASSERT_TRUE(range);
  EXPECT_EQ(std::tuple(range->start, range->end, range->offset, range->inode),
            std::tuple(0x7f00, 0x7f80, 0x2000, 1234));
  EXPECT_TRUE(range->writable && range->shared && !range->executable);
  EXPECT_EQ(range->name, "/tmp/a b (deleted)");
  EXPECT_EQ(parse_maps_line("7f00-7f80 rw-p 00000000 00:00 0")->name, "");
  for (const char* line : {"", "7f00", "7f00-7f80 rw", "7f00-7f80 rw-p 0 00:zz 0"}) {
    EXPECT_FALSE(parse_maps_line(line)) << line;
  }
}

TEST(AddressSpace, AgreesWithATableOfPages) {
  constexpr uint64_t kPages = 48;
  std::mt19937 random(1);
  AddressSpace space;
  std::array<DataPlace, kPages> expected;
  for (uint64_t page = 0; page < kPages; ++page) expected[page] = {Region::heap, {}, page * kPage};

  for (int round = 0; round < 1000; ++round) {
    const uint64_t first = random() % kPages;
    const uint64_t count = 1 + random() % (kPages - first);
    const bool shared = random() % 3;
    const Mapping mapping{.start = first * kPage,
                          .end = (first + count) * kPage,
                          .offset = shared ? random() % 16 * kPage : first * kPage,
                          .file = shared ? std::make_shared<File>() : nullptr,
                          .region = shared ? Region::shared : Region::heap};
    space.map(mapping);
    for (uint64_t i = 0; i < count; ++i) {
      expected[first + i] = {mapping.region, mapping.file, mapping.offset + i * kPage};
    }
    for (uint64_t page = 0; page < kPages; ++page) {
      ASSERT_EQ(space.data_at(page * kPage), expected[page]) << round << " " << page;
    }
  }
}

}  // namespace
}  // namespace lw
