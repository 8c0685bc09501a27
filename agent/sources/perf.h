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

// An event's totals, as the kernel reads them out in kFormat.
struct PerfReading {
  static constexpr uint64_t kFormat =
      PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

  uint64_t count = 0;
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;

  PerfReading& operator+=(const PerfReading& other) {
    count += other.count;
    enabled_ns += other.enabled_ns;
    running_ns += other.running_ns;
    return *this;
  }
};
// Zeros if it cannot be read.
PerfReading read_event(const Fd& event);

// Has an event write to the ring of another on its CPU.
Result<> redirect(const Fd& event, const Fd& owner);

// The eight bytes at this offset in a record; 0 past its end.
uint64_t word_at(std::span<const std::byte> record, size_t offset);

// The buffer through which the kernel sends one CPU's records.
class PerfRing {
 public:
  // `bytes` is a power of two, and at least a page.
  static Result<PerfRing> map(const Fd& event, size_t bytes);

  // Passes each waiting record, with its header.
  void drain(const std::function<void(const perf_event_header&, std::span<const std::byte>)>& take);

  [[nodiscard]] perf_event_mmap_page& control() const {
    return *reinterpret_cast<perf_event_mmap_page*>(pages_.get());
  }

 private:
  explicit PerfRing(Mapped pages) : pages_(std::move(pages)) {}

  Mapped pages_;
};

}  // namespace lw
