#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pmu/events.h"
#include "sources/batch.h"
#include "sources/event_set.h"
#include "sources/programs.h"
#include "sources/scope.h"
#include "sources/tables.h"
#include "sources/traces.h"

namespace lw {

inline constexpr unsigned kFastestTimer = 10'000;

// A plan's events, opened for a selection, with the BPF programs that take their samples.
class Source {
 public:
  struct Settings {
    Roots roots;
    Selection selection;
    pmu::Plan plan;
    CgroupNames& cgroups;
    bool watchpoints = false;
    size_t least_cpus = 0;  // size the buffers for at least this many
  };
  // The events of a hybrid's PMUs that have one name count as one.
  struct Event {
    std::string name;
    std::string encoding;
    unsigned fields = 0;
    unsigned ops = 0;
  };

  static Result<std::unique_ptr<Source>> open(const Settings& settings);

  Batch drain();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_timer() const { return !tables_ && !traces_; }
  [[nodiscard]] bool is_trace() const { return traces_.has_value(); }
  // The lw_field bits of any event.
  [[nodiscard]] unsigned fields() const { return fields_; }
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }
  // Parallel to events().
  [[nodiscard]] std::vector<PerfReading> read() const;
  [[nodiscard]] Fates fates() const;
  [[nodiscard]] size_t kernel_bytes() const;

  [[nodiscard]] EventSet& event_set() { return *event_set_; }
  [[nodiscard]] Programs& programs() { return *programs_; }

 private:
  Source() = default;
  static Result<std::unique_ptr<Source>> open(const Settings& settings, Scope scope);
  lw_config configure(const Settings& settings, const Scope& scope);

  std::string name_;
  std::vector<Event> events_;
  std::vector<size_t> index_of_planned_;
  unsigned fields_ = 0;
  lw_filter native_filter_{};  // for the samples that BPF does not filter
  std::unique_ptr<Programs> programs_;
  std::optional<EventSet> event_set_;
  std::optional<TableReader> tables_;
  std::optional<TraceReader> traces_;
  Fates fates_;
  Fates ticks_;  // as BPF had counted them at the last drain
};

}  // namespace lw
