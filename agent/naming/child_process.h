#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "sys/fd.h"
#include "sys/result.h"

namespace lw::naming {

// This program run again, with a socket to it and no other descriptor of ours. It is killed when
// this object goes, and by the kernel when the thread that started it ends.
class ChildProcess {
 public:
  // The child gets only those variables of our environment that start with one of `inherited`.
  static Result<std::unique_ptr<ChildProcess>> start(std::vector<std::string> arguments,
                                                     const std::vector<std::string>& inherited);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // Does not block.
  [[nodiscard]] int socket() const { return socket_.get(); }
  // Whether a packet, or the child's end, can be read within `patience`.
  [[nodiscard]] bool readable(std::chrono::milliseconds patience) const;
  [[nodiscard]] std::chrono::nanoseconds cpu_time() const;
  [[nodiscard]] uint64_t resident_bytes() const;
  // Without CAP_SYS_NICE, the kernel may refuse.
  void set_niceness(int niceness) const;

 private:
  ChildProcess(pid_t pid, Fd socket);

  pid_t pid_;
  Fd handle_;  // a pidfd, which stays right even if other code reaps the child
  Fd socket_;
};

// Says that main() looks for a child's flags. Until then start() refuses, because the program
// would otherwise start over and over.
void allow_children();

}  // namespace lw::naming
