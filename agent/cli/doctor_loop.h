#pragma once

#include <cstdint>
#include <memory>

#include "sys/cpus.h"
#include "sys/result.h"

namespace lw::cli {

// A child process with a known answer. Thread i, on cpus()[i], keeps reading and writing word i of
// one line. In between, it does the same to a line of its own.
class ContendedLoop {
 public:
  // Returns once every thread runs. Call it before this process starts any.
  static Result<std::unique_ptr<ContendedLoop>> start(const Roots& roots);
  ContendedLoop(const ContendedLoop&) = delete;
  ~ContendedLoop();

  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] const CpuList& cpus() const { return cpus_; }
  // Whether the line has to travel: two threads of one core share their caches.
  [[nodiscard]] bool spans_cores() const { return spans_cores_; }

  static uint64_t shared_line();
  static bool is_private_line(uint64_t address);
  // Whether this is one of the instructions that use the shared line.
  static bool is_access(uint64_t ip);

 private:
  ContendedLoop() = default;

  int pid_ = 0;
  CpuList cpus_;
  bool spans_cores_ = false;
};

}  // namespace lw::cli
