#pragma once

#include <system_error>
#include <thread>
#include <utility>

#include "sys/result.h"
#include "sys/waiter.h"

namespace lw::naming {

// Starts a thread that nobody waits for and that takes none of the program's signals.
template <typename Work>
Result<> start_detached(Work work) {
  const SignalsBlocked blocked;
  try {
    std::thread(std::move(work)).detach();
  } catch (const std::system_error& error) {
    return system_error("cannot start a thread", error.code().value());
  }
  return {};
}

}  // namespace lw::naming
