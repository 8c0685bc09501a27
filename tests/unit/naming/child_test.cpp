#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

#include "naming/child/confine.h"
#include "subject.h"
#include "sys/files.h"
#include "sys/machine.h"

namespace lw::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;

std::string proc_file(int pid, const std::string& name) {
  return read_file("/proc/" + std::to_string(pid) + "/" + name).value_or("");
}

// 0 if there is none.
int naming_child() {
  for (const int pid : list_numbers("/proc")) {
    const std::string status = proc_file(pid, "status");
    if (keyed_value(status, "PPid") == std::to_string(::getpid()) &&
        keyed_value(status, "Name") == "linewatch-names") {
      return pid;
    }
  }
  return 0;
}

bool child_ends(int tries = 1000) {
  while (tries-- > 0 && naming_child() != 0) std::this_thread::sleep_for(10ms);
  return naming_child() == 0;
}

class Child : public testing::Test {
 protected:
  Scratch scratch;
  // With a stack, so that no answer is reused.
  const Question question = [&] {
    Question about =
        about_global(scratch.compile("gcc -O2 -g", kPrograms / "objects.c"), "origin", 48, 4);
    about.stack.emplace();
    return about;
  }();
};

TEST_F(Child, HasNoPrivilegesAndNoDescriptorOfOurs) {
  Namer namer({});
  ASSERT_EQ(namer.ask(question).get().data.text, "origin.lock");
  const int pid = naming_child();
  const std::string status = proc_file(pid, "status");
  EXPECT_EQ(keyed_value(status, "CapPrm"), "0000000000000000");
  EXPECT_EQ(keyed_value(status, "NoNewPrivs"), "1");
  EXPECT_EQ(keyed_value(status, "Seccomp"), "2");
  EXPECT_THAT(proc_file(pid, "limits"),
              testing::ContainsRegex(kIsSanitized ? "Max cpu time +300" : "Max data size +[0-9]"));
  if (::geteuid() != 0) return;
  EXPECT_THAT(*keyed_value(status, "Uid"), testing::StartsWith("65534"));
  EXPECT_THAT(list_numbers("/proc/" + std::to_string(pid) + "/fd"),
              testing::UnorderedElementsAre(0, 1, 2, 3));
}

TEST(Confinement, LeavesNoWayToFilesSocketsOrProcesses) {
  const auto try_everything = [] {
    const bool confined = naming::confine().has_value();
    const bool refused =
        ::open("/dev/null", O_RDONLY) < 0 && ::socket(AF_UNIX, SOCK_STREAM, 0) < 0 &&
        ::kill(::getpid(), 0) != 0 && ::fork() < 0 &&
        ::mmap(nullptr, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
    ::syscall(SYS_exit_group, confined && refused ? 0 : 2);  // a sanitizer's _exit opens files
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(try_everything(), testing::ExitedWithCode(0), "");
}

TEST_F(Child, HasALowPriorityUnlessSomebodyWaits) {
  const auto niceness_in = [&](Namer& namer) {
    EXPECT_EQ(namer.ask(question).get().data.text, "origin.lock");
    return ::getpriority(PRIO_PROCESS, naming_child());
  };
  const int own = ::getpriority(PRIO_PROCESS, 0);
  {
    Namer namer({});
    EXPECT_EQ(niceness_in(namer), std::max(own, 10));
  }
  ASSERT_TRUE(child_ends());
  Recorded recorded;
  recorded.written = std::time(nullptr) + 1;
  Namer of_recording({}, {}, std::make_shared<Recorded>(recorded));
  EXPECT_EQ(niceness_in(of_recording), own);
}

TEST_F(Child, IsReplacedWhenItDies) {
  Namer namer({});
  namer.ask(question).wait();
  const int pid = naming_child();
  ASSERT_NE(pid, 0);
  ::kill(pid, SIGKILL);
  EXPECT_EQ(namer.ask(question).get().data.text, "origin.lock");
}

TEST_F(Child, IsReplacedWhenItHangs) {
  Namer namer({}, {.wall_time = 1s});
  namer.ask(question).wait();
  const int pid = naming_child();
  ASSERT_NE(pid, 0);
  ::kill(pid, SIGSTOP);
  EXPECT_EQ(namer.ask(question).get().data.text, "origin.lock");
  EXPECT_NE(naming_child(), pid);
}

TEST_F(Child, GivesUpWhenItsTimeIsSpent) {
  const Names names = Namer({}, {.cpu_time = -1ms}).ask(question).get();
  EXPECT_EQ(names.data.text, "");
  EXPECT_THAT(names.hints, Contains(HasSubstr("Some names are missing")));
}

TEST_F(Child, IsReplacedOnceItHasPaidBackAlthoughNeverIdle) {
  const auto is_replaced = [&](int payback) {
    Namer namer({}, {.life_time = 0ms, .payback = payback, .idle_time = 1h});
    EXPECT_EQ(namer.ask(question).get().data.text, "origin.lock");
    const int first = naming_child();
    EXPECT_EQ(namer.ask(question).get().data.text, "origin.lock");
    return naming_child() != first;
  };
  EXPECT_TRUE(is_replaced(0));
  EXPECT_FALSE(is_replaced(1'000'000));
}

TEST_F(Child, OutstaysIdlenessOnlyIfSmallAndMissedBefore) {
  const auto second_ends = [&](NamerLimits limits, int tries) {
    limits.idle_time = 10ms;
    Namer namer({}, limits);
    EXPECT_EQ(namer.ask(question).get().data.text, "origin.lock");
    EXPECT_TRUE(child_ends());
    Question next = question;
    next.code_only = true;  // which no earlier answer serves
    namer.ask(next).wait();
    return child_ends(tries);
  };
  EXPECT_FALSE(second_ends({.small_bytes = UINT64_MAX}, 20));
  EXPECT_TRUE(second_ends({.small_bytes = 1 << 20}, 1000));
  EXPECT_TRUE(second_ends({.life_time = 1s, .small_bytes = UINT64_MAX}, 1000));
}

TEST_F(Child, ExitsWhenIdleAndWithTheNamer) {
  Namer idle({}, {.idle_time = 50ms});
  EXPECT_EQ(idle.ask(question).get().data.text, "origin.lock");
  EXPECT_TRUE(child_ends());
  EXPECT_EQ(Namer({}, {.idle_time = 1h}).ask(question).get().data.text, "origin.lock");
  EXPECT_TRUE(child_ends());
}

}  // namespace
}  // namespace lw::test
