#pragma once

#include <linux/perf_event.h>

#include <optional>

#include "bpf/classify.h"
#include "recording/bytes.h"

namespace lw::recording {

// An attribute of any size and byte order. What it is too short to have is zero.
perf_event_attr read_attr(Bytes bytes, bool swapped);

// The fields that trail a record other than a sample.
struct Trailer {
  size_t size = 0;
  uint32_t pid = -1;
  uint32_t tid = -1;
  std::optional<uint64_t> time;
  uint32_t cpu = -1;
};

// Where one event's records have the fields that we read.
class Layout {
 public:
  Layout(const perf_event_attr& attr, bool swapped);

  // Returns false if the record is too short for its fields.
  bool read_sample(Bytes record, lw_sample& sample) const {
    const size_t tail = varies_ ? tail_of(record) : head_size_;
    if (tail + tail_size_ > record.size()) return false;
    const std::byte* head = record.data();
    sample.ip = field<uint64_t>(head, ip_, 0);
    sample.pid = field<uint32_t>(head, tid_, -1);
    sample.tid = field<uint32_t>(head + 4, tid_, -1);
    sample.time = field<uint64_t>(head, time_, 0);
    sample.addr = field<uint64_t>(head, addr_, 0);
    sample.cpu = std::min<uint32_t>(field<uint32_t>(head, cpu_, -1), LW_UNKNOWN_CPU);
    sample.period = field<uint64_t>(head, period_, fixed_period_);
    // In either byte order, the low half of a weight struct is the load's latency.
    sample.latency = field<uint64_t>(head + tail, weight_, 0);
    sample.data_src = field<uint64_t>(head + tail, data_src_, LW_SRC_OP_NA);
    sample.cgroup = has(PERF_SAMPLE_CGROUP) ? cgroup_of(record.subspan(tail + tail_size_)) : 0;
    return true;
  }
  // The event's id in a sample, or in another of the kernel's records. 0 if it has none.
  [[nodiscard]] uint64_t sample_id(Bytes record) const {
    return id_ + sizeof(uint64_t) > record.size() ? 0 : field<uint64_t>(record.data(), id_, 0);
  }
  [[nodiscard]] uint64_t trailing_id(Bytes record) const;
  [[nodiscard]] std::optional<Trailer> read_trailer(Bytes record) const;

  [[nodiscard]] bool has(uint64_t fields) const { return attr_.sample_type & fields; }
  [[nodiscard]] uint64_t fixed_period() const { return fixed_period_; }
  [[nodiscard]] const perf_event_attr& attr() const { return attr_; }

 private:
  using Offset = uint8_t;
  static constexpr Offset kAbsent = 0xff;

  template <typename T>
  T field(const std::byte* base, Offset offset, T otherwise) const {
    return offset == kAbsent ? otherwise : load<T>(base + offset, swapped_);
  }
  // The offset past the fields whose sizes vary; beyond the record if they overrun it.
  [[nodiscard]] size_t tail_of(Bytes record) const;
  [[nodiscard]] uint64_t cgroup_of(Bytes rest) const;

  bool swapped_;
  bool varies_;
  Offset id_, ip_, tid_, time_, addr_, cpu_, period_, head_size_;
  Offset weight_, data_src_, tail_size_;
  uint64_t fixed_period_;
  perf_event_attr attr_;
};

}  // namespace lw::recording
