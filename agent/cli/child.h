#pragma once

#include <string>
#include <vector>

#include "sys/fd.h"
#include "sys/result.h"

namespace lw::cli {

// The command of `run`. It waits between fork and exec, so that events can be opened on it first.
class Child {
 public:
  // Call it before changing signals or limits, which the command would inherit.
  static Result<Child> fork(const std::vector<std::string>& command, bool stdout_to_stderr);

  [[nodiscard]] int pid() const { return pid_; }
  // Lets it exec. If this is never called, it exits without having done anything.
  Result<> start();
  // Waits for its end, and gives the status that a shell would.
  [[nodiscard]] int wait() const;

 private:
  Child() = default;

  std::string name_;
  int pid_ = 0;
  Fd socket_;
};

}  // namespace lw::cli
