// The part of EventSet that deals with events that write a trace, as Arm SPE does.
#include <sys/ioctl.h>

#include "sources/event_set.h"

namespace lw {

// A record names its thread only on some kernels, so context switches are followed too.
Result<Fd> EventSet::open_trace(const pmu::Event& event, int number, Cpu& cpu, Target target) {
  perf_event_attr attr = event.attr;
  attr.sample_type = TraceBuffer::kSampleType;
  attr.sample_id_all = attr.watermark = 1;
  attr.wakeup_watermark = settings_.ring_bytes / 4;
  attr.aux_watermark = settings_.trace_bytes / 4;
  Fd trace = LW_TRY(open_event(attr, event.encoding, target, number));
  if (cpu.trace) {
    LW_TRY(redirect(trace, cpu.counters[0].fd));
  } else {
    cpu.trace = LW_TRY(TraceBuffer::map(trace, settings_.ring_bytes, settings_.trace_bytes));
  }
  wake_for(trace);
  if (!follows_switches_) return trace;

  attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
  attr.sample_type = TraceBuffer::kSampleType;
  attr.sample_id_all = attr.context_switch = 1;
  Result<Fd> switches = open_event(attr, "dummy", target, number);
  if (!switches && switches.error().code == ESRCH) return trace;  // which may own the buffer
  if (!switches) return switches;
  LW_TRY(redirect(cpu.switches.emplace_back(std::move(*switches)), trace));
  start(cpu.switches.back());
  return trace;
}

// The driver hands records over only when it stops, or has a page of them. A full buffer leaves
// the event disabled, which the same two calls mend. The driver looks for room as it starts and
// not again, so a crowded buffer is emptied first.
std::vector<EventSet::Traced> EventSet::drain_traces() {
  std::vector<Traced> traces;
  for (auto& [number, cpu] : cpus_) {
    if (!cpu.trace) continue;
    const auto turn = [&](unsigned long request) {
      for (const Counter& counter : cpu.counters) {
        if (!stopped_) ::ioctl(counter.fd.get(), request, 0);
      }
    };
    const Time flushed = Clock::now();
    turn(PERF_EVENT_IOC_DISABLE);
    const bool crowded = cpu.trace->is_half_full();
    if (!crowded) turn(PERF_EVENT_IOC_ENABLE);
    const uint64_t period = settings_.events[cpu.counters[0].event].attr.sample_period;
    traces.push_back({number, period, cpu.trace->drain(flushed)});
    if (crowded || traces.back().haul.overflows) turn(PERF_EVENT_IOC_ENABLE);
  }
  return traces;
}

void EventSet::stop_switches() {
  if (!std::exchange(follows_switches_, false)) return;
  for (auto& [number, cpu] : cpus_) cpu.switches.clear();
}

}  // namespace lw
