#include "sys/waiter.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

namespace lw {

Result<Waiter> Waiter::open(std::initializer_list<int> signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) {
    // A blocked signal is queued even if ignored, which would undo nohup.
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (signal != SIGHUP || action.sa_handler != SIG_IGN) ::sigaddset(&set, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  Waiter waiter;
  waiter.epoll_ = Fd(::epoll_create1(EPOLL_CLOEXEC));
  waiter.signals_ = Fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!waiter.epoll_ || !waiter.signals_) return system_error("cannot wait for signals");
  LW_TRY(waiter.add(waiter.signals_.get()));
  return waiter;
}

Result<> Waiter::add(int fd) {
  epoll_event interest{.events = EPOLLIN};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &interest) != 0) {
    return system_error("cannot wait for a descriptor");
  }
  return {};
}

Result<> Waiter::watch(int pid) {
  Fd process(int(::syscall(SYS_pidfd_open, pid, 0)));
  if (!process) return system_error(fmt::format("cannot follow process {}", pid));
  LW_TRY(add(process.get()));
  running_[pid] = std::move(process);
  watched_ = true;
  return {};
}

bool wait_for_input(int fd, Time deadline) {
  const double milliseconds = to_seconds(deadline - Clock::now()) * 1000;
  pollfd interest{.fd = fd, .events = POLLIN};
  return ::poll(&interest, 1, int(std::clamp(milliseconds + 1, 0.0, 1e9))) > 0;
}

std::optional<signalfd_siginfo> Waiter::next_signal() {
  signalfd_siginfo signal{};
  if (::read(signals_.get(), &signal, sizeof(signal)) != sizeof(signal)) return std::nullopt;
  return signal;
}

bool Waiter::all_exited() {
  std::erase_if(running_, [&](const auto& entry) {
    pollfd process{.fd = entry.second.get(), .events = POLLIN};
    return ::poll(&process, 1, 0) > 0 &&
           ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, process.fd, nullptr) == 0;
  });
  return watched_ && running_.empty();
}

}  // namespace lw
