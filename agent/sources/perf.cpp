#include "sources/perf.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstring>
#include <vector>

namespace lw {

Result<Fd> open_perf_event(perf_event_attr attr, Target target, int cpu, int group) {
  attr.size = sizeof(attr);
  // The clock of bpf_ktime_get_ns. Events that share a buffer or a group must agree on it.
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (target.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
  Fd event(int(::syscall(SYS_perf_event_open, &attr, target.id, cpu, group, flags)));
  if (!event) return system_error("perf_event_open");
  return event;
}

Result<> attach_program(const Fd& event, int program) {
  if (::ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program) != 0) {
    return system_error("cannot attach the BPF program to an event");
  }
  return {};
}

PerfReading read_event(const Fd& event) {
  PerfReading reading;
  return ::read(event.get(), &reading, sizeof(reading)) == sizeof(reading) ? reading
                                                                           : PerfReading{};
}

uint64_t word_at(std::span<const std::byte> record, size_t offset) {
  uint64_t word = 0;
  if (offset + sizeof(word) <= record.size()) std::memcpy(&word, &record[offset], sizeof(word));
  return word;
}

Result<> redirect(const Fd& event, const Fd& owner) {
  if (::ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, owner.get()) != 0) {
    return system_error("cannot share a perf ring");
  }
  return {};
}

Result<PerfRing> PerfRing::map(const Fd& event, size_t bytes) {
  return PerfRing(LW_TRY(map_shared(event.get(), bytes + ::getpagesize())));
}

void PerfRing::drain(
    const std::function<void(const perf_event_header&, std::span<const std::byte>)>& take) {
  perf_event_mmap_page& control = this->control();
  const std::span<const std::byte> data(pages_.get() + control.data_offset, control.data_size);
  const uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  if (head == control.data_tail) return;

  std::vector<std::byte> joined;
  for (uint64_t tail = control.data_tail; tail < head;) {
    const std::span<const std::byte> rest = data.subspan(tail % data.size());
    perf_event_header header;  // records are 8-byte aligned, so it never wraps
    std::memcpy(&header, rest.data(), sizeof(header));
    if (header.size < sizeof(header) || header.size > head - tail) break;
    if (header.size <= rest.size()) {
      take(header, rest.first(header.size));
    } else {
      joined.assign(rest.begin(), rest.end());
      joined.insert(joined.end(), data.begin(), data.begin() + (header.size - rest.size()));
      take(header, joined);
    }
    tail += header.size;
  }
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
}

}  // namespace lw
