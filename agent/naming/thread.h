#pragma once

#include <pthread.h>

#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include "sys/result.h"

namespace lw::naming {

// Starts a thread that nobody waits for and that takes none of the program's signals.
template <typename Work>
Result<> start_detached(Work work) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  Result<> result;
  try {
    std::thread(std::move(work)).detach();
  } catch (const std::system_error& error) {
    result = system_error("cannot start a thread", error.code().value());
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return result;
}

}  // namespace lw::naming
