#include "sources/trace_buffer.h"

#include <atomic>

namespace lw {
namespace {

spe::Schedule::Task task_at(std::span<const std::byte> record, size_t offset) {
  const uint64_t ids = word_at(record, offset);
  return {uint32_t(ids), uint32_t(ids >> 32)};
}

}  // namespace

Result<TraceBuffer> TraceBuffer::map(const Fd& event, size_t ring_bytes, size_t trace_bytes) {
  PerfRing ring = LW_TRY(PerfRing::map(event, ring_bytes));
  perf_event_mmap_page& control = ring.control();
  control.aux_offset = ring_bytes + ::getpagesize();
  control.aux_size = trace_bytes;
  // Writable, or else the hardware would overwrite what we have not read.
  Mapped trace = LW_TRY(map_shared(event.get(), trace_bytes, control.aux_offset));
  return TraceBuffer(std::move(ring), std::move(trace));
}

void TraceBuffer::decode_until(uint64_t end, Haul& haul) {
  const std::span<const std::byte> trace(trace_.get(), ring_.control().aux_size);
  while (position_ < end) {
    const std::span<const std::byte> rest = trace.subspan(position_ % trace.size());
    const size_t count = std::min<uint64_t>(rest.size(), end - position_);
    decoder_.feed(rest.first(count), haul.operations);
    position_ += count;
  }
}

bool TraceBuffer::is_half_full() {
  perf_event_mmap_page& control = ring_.control();
  return std::atomic_ref(control.aux_head).load() - position_ >= control.aux_size / 2;
}

TraceBuffer::Haul TraceBuffer::drain(Time flushed) {
  Haul haul{.schedule = std::move(recent_)};
  perf_event_mmap_page& control = ring_.control();
  const uint64_t damaged = decoder_.damaged();
  uint64_t time = 0;
  const uint64_t head = std::atomic_ref(control.aux_head).load();

  ring_.drain([&](const perf_event_header& header, std::span<const std::byte> record) {
    const uint64_t before = std::exchange(time, word_at(record, record.size() - 8));
    if (header.type == PERF_RECORD_AUX) {
      const uint64_t flags = word_at(record, 24);
      haul.overflows += (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
      haul.collisions += (flags & PERF_AUX_FLAG_COLLISION) != 0;
      decode_until(word_at(record, 8) + word_at(record, 16), haul);
      if (flags & PERF_AUX_FLAG_PARTIAL) decoder_.end_stretch();
    } else if (header.type == PERF_RECORD_LOST) {
      haul.schedule.add_turn(0, before + 1, {});
    } else if (header.type == PERF_RECORD_ITRACE_START) {
      haul.schedule.add_turn(0, time, task_at(record, 8));
    } else if (header.type == PERF_RECORD_SWITCH || header.type == PERF_RECORD_SWITCH_CPU_WIDE) {
      const bool names_other = header.type == PERF_RECORD_SWITCH_CPU_WIDE;
      haul.schedule.add_switch(0, time, header.misc & PERF_RECORD_MISC_SWITCH_OUT,
                               task_at(record, record.size() - 16),
                               names_other ? std::optional(task_at(record, 8)) : std::nullopt);
    }
  });
  // The ring may have had no room to tell of the latest pieces.
  decode_until(head, haul);
  std::atomic_ref(control.aux_tail).store(position_);

  recent_ = haul.schedule.since(0, flushed.time_since_epoch() / 1ns);
  haul.damaged = decoder_.damaged() - damaged;
  return haul;
}

}  // namespace lw
