#include "sources/event_set.h"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "sources/refusal.h"

namespace lw {
namespace {

// A CPU that goes offline loses its events for good. Its topology directory is made anew each time
// that it returns, which also shows a trip that falls between two looks.
uint64_t incarnation_of(const Roots& roots, int cpu) {
  struct stat status{};
  ::stat(fmt::format("{}/devices/system/cpu/cpu{}/topology", roots.sys, cpu).c_str(), &status);
  return status.st_ino;
}

// A hybrid's PMU does not list a CPU of its own while that is offline.
void learn_cpu(int cpu, pmu::Event& event) {
  if (event.cpus_file.empty() || std::ranges::binary_search(event.cpus, cpu)) return;
  const auto listed = parse_cpu_list(read_value(event.cpus_file).value_or(""));
  if (listed && std::ranges::binary_search(*listed, cpu)) {
    event.cpus.insert(std::ranges::lower_bound(event.cpus, cpu), cpu);
  }
}

}  // namespace

EventSet::EventSet(Settings settings, Scope scope)
    : settings_(std::move(settings)),
      scope_(std::move(scope)),
      epoll_(::epoll_create1(EPOLL_CLOEXEC)),
      closed_(settings_.events.size()) {}

Result<EventSet> EventSet::open(Settings settings, Scope scope) {
  EventSet set(std::move(settings), std::move(scope));
  const Roots& roots = set.settings_.roots;
  // A task's events outlast hotplug, and can wait for a CPU that is offline now.
  const CpuList online = system_cpus(roots, "online");
  for (const int cpu : set.follows_tasks() ? system_cpus(roots, "present") : online) {
    const Result<> opened = set.open_cpu(cpu, incarnation_of(roots, cpu));
    if (!opened && std::ranges::binary_search(online, cpu)) return opened.error();
  }
  if (set.sampled_cpus() == 0) {
    return Error{.message = "no online CPU is left to sample",
                 .fix = "Name CPUs with -C; those in nohz_full are otherwise left alone"};
  }
  return set;
}

Result<Fd> EventSet::open_event(perf_event_attr attr, const std::string& name, Target target,
                                int cpu, int group) const {
  // A member runs whenever its leader does.
  attr.disabled = group < 0;
  attr.enable_on_exec = attr.disabled && scope_.await_exec;
  attr.inherit = scope_.follows_tasks;
  attr.read_format = PerfReading::kFormat;
  auto event = open_perf_event(attr, target, cpu, group);
  if (!event) return refused_event(settings_.roots, name, event.error().code);
  return event;
}

Result<> EventSet::open_cpu(int number, uint64_t incarnation) {
  Cpu cpu{.incarnation = incarnation};
  for (const Target target : scope_.targets) {
    Result<> opened = open_side_band(number, cpu, target);
    if (opened) opened = open_counters(number, cpu, target);
    if (!opened && opened.error().code != ESRCH) return opened;  // a thread may have exited
  }
  cpus_[number] = std::move(cpu);
  return {};
}

Result<> EventSet::open_side_band(int number, Cpu& cpu, Target target) {
  perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
  attr.sample_type = PERF_SAMPLE_TIME;
  attr.sample_id_all = attr.task = attr.comm = attr.comm_exec = 1;
  attr.mmap = attr.mmap2 = attr.mmap_data = 1;
  attr.watermark = 1;
  attr.wakeup_watermark = settings_.ring_bytes / 4;
  const Fd& event = cpu.side_band.emplace_back(LW_TRY(open_event(attr, "dummy", target, number)));
  if (cpu.ring) {
    LW_TRY(redirect(event, cpu.side_band[0]));
  } else {
    cpu.ring = LW_TRY(PerfRing::map(event, settings_.ring_bytes));
  }
  wake_for(event);
  start(event);
  return {};
}

void EventSet::wake_for(const Fd& event) const {
  // Edge-triggered, since the event of a task that has exited stays ready for ever.
  epoll_event interest{.events = EPOLLIN | EPOLLET};
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, event.get(), &interest);
}

void EventSet::start(const Fd& event) const {
  if (!scope_.await_exec) ::ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0);
}

Result<> EventSet::open_counters(int number, Cpu& cpu, Target target) {
  if (!std::ranges::binary_search(settings_.allowed, number)) return {};
  for (size_t i = 0; i < settings_.events.size(); ++i) {
    const pmu::Event& event = settings_.events[i];
    if (!event.cpus.empty() && !std::ranges::binary_search(event.cpus, number)) continue;
    Counter counter{.event = i, .side_band = cpu.side_band.size() - 1};
    if (event.leader) {
      counter.leader = LW_TRY(open_event(*event.leader, event.encoding, target, number));
    }
    if (event.is_trace) {
      counter.fd = LW_TRY(open_trace(event, number, cpu, target));
    } else {
      counter.fd =
          LW_TRY(open_event(event.attr, event.encoding, target, number, counter.leader.get()));
      LW_TRY(attach_program(counter.fd, settings_.program));
      // The ring is the only place where the kernel tells of throttling.
      LW_TRY(redirect(counter.fd, cpu.side_band[0]));
    }
    start(counter.leader ? counter.leader : counter.fd);
    cpu.counters.push_back(std::move(counter));
  }
  return {};
}

void EventSet::close_counters(Cpu& cpu) {
  for (const Counter& counter : cpu.counters) closed_[counter.event] += read_event(counter.fd);
  cpu.counters.clear();
}

std::vector<TaskChange> EventSet::drain() {
  std::array<epoll_event, 64> ready;
  while (::epoll_wait(epoll_.get(), ready.data(), ready.size(), 0) == int(ready.size())) {
  }
  // A build makes thousands a second, so they are put in order while they are still small.
  std::vector<std::byte> bytes;
  std::vector<std::tuple<uint64_t, size_t, size_t>> order;  // time, start and size
  const auto take = [&](const perf_event_header& header, std::span<const std::byte> record) {
    if (header.type == PERF_RECORD_THROTTLE) ++notices_.throttles;
    if (header.type == PERF_RECORD_SAMPLE) ++notices_.bypassed;
    if (header.type == PERF_RECORD_LOST) notices_.lost_records += word_at(record, 16);
    order.emplace_back(word_at(record, record.size() - sizeof(uint64_t)), bytes.size(),
                       record.size());
    bytes.append_range(record);
  };
  for (auto& [number, cpu] : cpus_) {
    if (cpu.ring) cpu.ring->drain(take);
  }
  std::ranges::stable_sort(order);

  std::vector<TaskChange> changes;
  changes.reserve(order.size());
  for (const auto& [time, start, size] : order) {
    if (std::optional<TaskChange> change = parse_change({&bytes[start], size})) {
      changes.emplace_back(std::move(*change)).time = time;
    }
  }
  notices_.records += changes.size();
  return changes;
}

bool EventSet::follow_hotplug() {
  if (follows_tasks()) return false;
  std::map<int, uint64_t> online;
  for (const int cpu : system_cpus(settings_.roots, "online")) {
    online[cpu] = incarnation_of(settings_.roots, cpu);
  }
  for (auto it = cpus_.begin(); it != cpus_.end();) {
    const auto now = online.find(it->first);
    const bool lives = now != online.end() && now->second == it->second.incarnation;
    if (!lives) close_counters(it->second);
    it = lives ? std::next(it) : cpus_.erase(it);
  }
  bool opened = false;
  for (const auto& [cpu, incarnation] : online) {
    if (cpus_.contains(cpu)) continue;
    for (pmu::Event& event : settings_.events) learn_cpu(cpu, event);
    opened |= open_cpu(cpu, incarnation).has_value();
  }
  return opened;
}

void EventSet::set_frequency(unsigned hertz) {
  for (pmu::Event& event : settings_.events) {
    event.attr.sample_period = event.attr.freq ? hertz : pmu::period_for(event, hertz);
  }
  for (auto& [number, cpu] : cpus_) {
    if (settings_.events[0].attr.type != PERF_TYPE_SOFTWARE) {
      for (const Counter& counter : cpu.counters) {
        ::ioctl(counter.fd.get(), PERF_EVENT_IOC_PERIOD,
                &settings_.events[counter.event].attr.sample_period);
      }
      continue;
    }
    // After that call, a timer's samples would still carry the old period.
    close_counters(cpu);
    // On failure, the next look at hotplug opens this CPU again.
    if (!open_counters(number, cpu, scope_.targets[0])) ++cpu.incarnation;
  }
}

void EventSet::stop() {
  stopped_ = true;
  for (const auto& [number, cpu] : cpus_) {
    for (const Counter& counter : cpu.counters)
      ::ioctl(counter.fd.get(), PERF_EVENT_IOC_DISABLE, 0);
    for (const Fd& event : cpu.side_band) ::ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);
  }
}

std::vector<PerfReading> EventSet::read() const {
  std::vector<PerfReading> readings = closed_;
  for (const auto& [number, cpu] : cpus_) {
    for (const Counter& counter : cpu.counters) {
      PerfReading reading = read_event(counter.fd);
      if (follows_tasks()) {
        // A task's event counts as enabled while the task runs on other CPUs too. The side band is
        // never kept waiting, so it tells for how long the task was on this one.
        const PerfReading here = read_event(cpu.side_band[counter.side_band]);
        reading.enabled_ns = std::max(here.running_ns, reading.running_ns);
      }
      readings[counter.event] += reading;
    }
  }
  return readings;
}

unsigned EventSet::sampled_cpus() const {
  return std::ranges::count_if(cpus_, [](const auto& cpu) { return !cpu.second.counters.empty(); });
}

size_t EventSet::ring_bytes() const {
  const size_t ring = settings_.ring_bytes + ::getpagesize();
  return cpus_.size() * (settings_.trace_bytes ? 2 * ring + settings_.trace_bytes : ring);
}

}  // namespace lw
