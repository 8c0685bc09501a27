#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <initializer_list>
#include <map>
#include <optional>

#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/result.h"

namespace lw {

// Returns true as soon as the descriptor is readable.
bool wait_for_input(int fd, Time deadline);

// Threads that start while this lives take none of the program's signals.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// One descriptor that is readable when a signal has come or a process has exited.
class Waiter {
 public:
  // Blocks the signals, so call it before any thread starts.
  static Result<Waiter> open(std::initializer_list<int> signals);

  Result<> watch(int pid);
  // Also makes fd() readable whenever this one is.
  Result<> add(int fd);

  [[nodiscard]] int fd() const { return epoll_.get(); }
  // Readable for signals alone.
  [[nodiscard]] int signal_fd() const { return signals_.get(); }
  // Returns true as soon as fd() is readable.
  bool wait_until(Time deadline) const { return wait_for_input(fd(), deadline); }

  std::optional<signalfd_siginfo> next_signal();
  // Whether some processes were watched, and all of them have exited.
  bool all_exited();

 private:
  Waiter() = default;

  Fd epoll_;
  Fd signals_;
  std::map<int, Fd> running_;
  bool watched_ = false;
};

}  // namespace lw
