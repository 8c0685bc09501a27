#include "pipeline/uncore.h"

#include <fmt/core.h>

#include <algorithm>

#include "sys/usage.h"

namespace lw {

Uncore::Uncore(const std::vector<pmu::UncoreEvent>& events) {
  allow_many_files();
  for (const pmu::UncoreEvent& event : events) {
    perf_event_attr attr{.type = event.type, .config = event.config[0]};
    attr.config1 = event.config[1];
    attr.config2 = event.config[2];
    attr.read_format = PerfReading::kFormat;
    Result<Fd> opened = open_perf_event(attr, {}, event.cpu);
    if (!opened) {
      if (!notes_.empty()) continue;
      notes_.push_back(fmt::format("Some uncore counts are missing, first {}/{}/: {}.", event.pmu,
                                   event.name, opened.error().message));
      continue;
    }
    const snapshot::Traffic traffic{event.socket, event.pmu, event.direction,
                                    event.direction.empty() ? event.name : "", event.unit};
    auto row = std::ranges::find(rows_, traffic);
    if (row == rows_.end()) row = rows_.insert(row, traffic);
    counters_.push_back({std::move(*opened), size_t(row - rows_.begin()), event.scale});
  }
}

const std::vector<snapshot::Traffic>& Uncore::read() {
  for (Counter& counter : counters_) {
    const PerfReading now = read_event(counter.fd);
    if (now.running_ns <= counter.last.running_ns) continue;
    const PerfReading last = std::exchange(counter.last, now);
    // An event that shares its counter with others stands for the time that it was off.
    const double stretch =
        double(now.enabled_ns - last.enabled_ns) / double(now.running_ns - last.running_ns);
    rows_[counter.row].amount += double(now.count - last.count) * stretch * counter.scale;
  }
  return rows_;
}

}  // namespace lw
