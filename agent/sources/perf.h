#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <span>

#include "sys/fd.h"
#include "sys/result.h"

namespace lw {

// Whom an event follows: a task, a cgroup's descriptor, or (-1) whatever runs on its CPU.
struct Target {
  int id = -1;
  bool is_cgroup = false;
};

// An error keeps errno in its code.
Result<Fd> open_perf_event(perf_event_attr attr, Target target, int cpu, int group = -1);

Result<> attach_program(const Fd& event, int program);

// The buffer through which the kernel sends one CPU's records.
class PerfRing {
 public:
  // `bytes` is a power of two, and at least a page.
  static Result<PerfRing> map(const Fd& event, size_t bytes);

  // Passes each waiting record, with its header.
  void drain(const std::function<void(const perf_event_header&, std::span<const std::byte>)>& take);

 private:
  explicit PerfRing(Mapped pages) : pages_(std::move(pages)) {}

  Mapped pages_;
};

}  // namespace lw
