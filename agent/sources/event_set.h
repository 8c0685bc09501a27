#pragma once

#include <map>
#include <optional>
#include <vector>

#include "pmu/events.h"
#include "process/task_change.h"
#include "sources/perf.h"
#include "sources/scope.h"
#include "sources/trace_buffer.h"

namespace lw {

// A source's perf events on every CPU and target, with the side band that tells of processes.
class EventSet {
 public:
  struct Settings {
    Roots roots;
    std::vector<pmu::Event> events;
    CpuList allowed;
    int program = -1;
    size_t ring_bytes = 0;
    size_t trace_bytes = 0;  // for an event that is a trace
  };
  struct Notices {
    uint64_t throttles = 0;
    uint64_t records = 0;
    uint64_t lost_records = 0;
    uint64_t bypassed = 0;  // samples that the kernel wrote to the ring and did not show to BPF
  };
  struct Traced {
    int cpu = 0;
    uint64_t period = 0;
    TraceBuffer::Haul haul;
  };

  static Result<EventSet> open(Settings settings, Scope scope);

  // Readable when a side-band ring is filling up.
  [[nodiscard]] int wake_fd() const { return epoll_.get(); }
  // By time.
  std::vector<TaskChange> drain();
  // All that the hardware has recorded until now. It interrupts each CPU.
  std::vector<Traced> drain_traces();
  // For once the records prove to name their threads.
  void stop_switches();

  // Opens events on CPUs that have come online. Returns whether any had.
  bool follow_hotplug();
  // Not for events that follow tasks: it would not reach the children's.
  void set_frequency(unsigned hertz);
  void stop();

  // Since the start, parallel to `events`. It interrupts each CPU.
  [[nodiscard]] std::vector<PerfReading> read() const;
  [[nodiscard]] const Notices& notices() const { return notices_; }
  [[nodiscard]] const std::vector<pmu::Event>& events() const { return settings_.events; }
  [[nodiscard]] bool follows_tasks() const { return scope_.follows_tasks; }
  [[nodiscard]] unsigned sampled_cpus() const;
  [[nodiscard]] size_t ring_bytes() const;

 private:
  struct Counter {
    size_t event = 0;
    size_t side_band = 0;  // of the same target
    Fd leader;
    Fd fd;
  };
  struct Cpu {
    uint64_t incarnation = 0;
    std::vector<Fd> side_band;
    std::optional<PerfRing> ring;
    std::vector<Counter> counters;
    std::optional<TraceBuffer> trace;
    std::vector<Fd> switches;
  };

  EventSet(Settings settings, Scope scope);
  Result<> open_cpu(int number, uint64_t incarnation);
  Result<> open_side_band(int number, Cpu& cpu, Target target);
  Result<> open_counters(int number, Cpu& cpu, Target target);
  Result<Fd> open_event(perf_event_attr attr, const std::string& name, Target target, int cpu,
                        int group = -1) const;
  Result<Fd> open_trace(const pmu::Event& event, int number, Cpu& cpu, Target target);
  void wake_for(const Fd& event) const;
  void start(const Fd& event) const;
  void close_counters(Cpu& cpu);

  Settings settings_;
  Scope scope_;
  Fd epoll_;
  std::map<int, Cpu> cpus_;
  std::vector<PerfReading> closed_;
  Notices notices_;
  bool follows_switches_ = true;
  bool stopped_ = false;
};

}  // namespace lw
