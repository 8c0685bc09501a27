#include "naming/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <ctime>

#include "naming/wire.h"
#include "sys/usage.h"
#include "sys/waiter.h"

namespace lw::naming {
namespace {

std::atomic<bool> children_allowed = false;

std::vector<char*> environment(const std::vector<std::string>& inherited) {
  std::vector<char*> kept;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("LD_LIBRARY_PATH=") ||
        std::ranges::any_of(inherited, [&](auto& prefix) { return text.starts_with(prefix); })) {
      kept.push_back(*entry);
    }
  }
  kept.push_back(nullptr);
  return kept;
}

}  // namespace

void allow_children() {
  children_allowed = true;
}

Result<std::unique_ptr<ChildProcess>> ChildProcess::start(
    std::vector<std::string> arguments, const std::vector<std::string>& inherited) {
  if (!children_allowed) return Error{"this program has no naming child"};
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return system_error("cannot make a socket");
  }
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  ::fcntl(ours.get(), F_SETFL, O_NONBLOCK);

  arguments.insert(arguments.begin(), "linewatch");
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& text) { return text.data(); });

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), kChildSocket);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, kChildSocket + 1);
  for (int fd = 0; fd < kChildSocket; ++fd) {
    ::posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  }
  // Its own process group keeps Ctrl-C from it: the report that follows needs names.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  sigset_t none;
  ::sigemptyset(&none);
  ::posix_spawnattr_setsigmask(&attributes, &none);

  pid_t pid = 0;
  const int failure = ::posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, argv.data(),
                                    environment(inherited).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return system_error("cannot run /proc/self/exe", failure);
  return std::unique_ptr<ChildProcess>(new ChildProcess(pid, std::move(ours)));
}

ChildProcess::ChildProcess(pid_t pid, Fd socket)
    : pid_(pid),
      handle_(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))),
      socket_(std::move(socket)) {}

ChildProcess::~ChildProcess() {
  // Without CAP_KILL the signal is refused, and the closed socket has to end it.
  socket_ = Fd();
  ::syscall(SYS_pidfd_send_signal, handle_.get(), SIGKILL, nullptr, 0);
  wait_for_input(handle_.get(), Clock::now() + 5s);
  siginfo_t ignored;
  ::waitid(P_PIDFD, handle_.get(), &ignored, WEXITED | WNOHANG);
}

bool ChildProcess::readable(std::chrono::milliseconds patience) const {
  return wait_for_input(socket_.get(), Clock::now() + patience);
}

std::chrono::nanoseconds ChildProcess::cpu_time() const {
  clockid_t clock = 0;
  timespec used{};
  if (::clock_getcpuclockid(pid_, &clock) == 0) ::clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

uint64_t ChildProcess::resident_bytes() const {
  return lw::resident_bytes(std::to_string(pid_));
}

void ChildProcess::set_niceness(int niceness) const {
  ::setpriority(PRIO_PROCESS, pid_, niceness);
}

}  // namespace lw::naming
