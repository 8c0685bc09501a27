#include "exporters/metrics.h"

#include <fmt/core.h>

namespace lw::metrics {
namespace {

using snapshot::Accounting;
using snapshot::Agent;
using snapshot::ShareOf;
using snapshot::Watchpoints;
using enum prometheus::MetricType;

using Costs = std::map<Labels, Amount> Rows::*;

// Most of the others stay zero for most workloads, and would treble the series.
constexpr uint64_t kAlwaysShown = LW_BIT(SAMPLES) | LW_BIT(LOADS) | LW_BIT(STORES) |
                                  LW_BIT(LOCKED) | LW_BIT(LOCAL_HITM) | LW_BIT(REMOTE_HITM);

template <typename T>
Collect value(T Accounting::* member) {
  return [=](const Rows& rows, Series& out) { out.add(rows.snapshot.accounting.*member); };
}

template <typename T>
Collect value(T Agent::* member) {
  return [=](const Rows& rows, Series& out) { out.add(rows.snapshot.agent.*member); };
}

Collect value(uint64_t Watchpoints::* member) {
  return [=](const Rows& rows, Series& out) {
    if (rows.snapshot.watchpoints) out.add((*rows.snapshot.watchpoints).*member);
  };
}

Collect by(std::string_view label, std::map<std::string, uint64_t> Accounting::* member) {
  return [=](const Rows& rows, Series& out) {
    for (const auto& [name, count] : rows.snapshot.accounting.*member) {
      out.add(count, labels({{label, name}}));
    }
  };
}

Collect by_event(double snapshot::Event::* member) {
  return [=](const Rows& rows, Series& out) {
    for (const auto& [names, event] : rows.events) out.add(event.*member, names);
  };
}

Collect samples_of(Costs costs) {
  return [=](const Rows& rows, Series& out) {
    for (const auto& [names, cost] : rows.*costs) out.add(cost.samples, names);
  };
}

Collect weight_of(Costs costs, ShareOf unit) {
  return [=](const Rows& rows, Series& out) {
    if (rows.snapshot.share_of != unit) return;
    for (const auto& [names, cost] : rows.*costs) out.add(cost.weight, names);
  };
}

enum class Figure { samples, events, cpu_seconds };

Collect by_workload(size_t counter, Figure figure) {
  return [=](const Rows& rows, Series& out) {
    const bool timer = rows.snapshot.share_of == ShareOf::cpu_time;
    if (figure == (timer ? Figure::events : Figure::cpu_seconds)) return;
    for (const auto& [names, row] : rows.tallies) {
      const uint64_t samples = row.tally.samples[counter];
      if (!((samples ? row.measured : row.measured & kAlwaysShown) >> counter & 1)) continue;
      const double estimate = static_cast<double>(row.tally.estimates[counter]) / (timer ? 1e9 : 1);
      out.add(figure == Figure::samples ? static_cast<double>(samples) : estimate, names);
    }
  };
}

void latency_by_level(const Rows& rows, Series& out) {
  for (const auto& [names, event] : rows.events) {
    for (const auto& [level, latency] : event.total.latency) {
      out.add(latency, labels({{"level", kLevelNames[level]}}, names));
    }
  }
}

void latency_by_workload(const Rows& rows, Series& out) {
  for (const auto& [names, row] : rows.tallies) {
    Latency sum;
    for (const auto& [level, latency] : row.tally.latency) sum += latency;
    if (!row.tally.latency.empty()) out.add(sum, names);
  }
}

void sources(const Rows& rows, Series& out) {
  std::map<Labels, bool> states;
  for (const snapshot::SourceStatus& status : rows.snapshot.sources) {
    states[labels({{"source", status.source}, {"reason", status.reason}})] |= status.up;
  }
  for (const auto& [names, up] : states) out.add(up, names);
}

void sample_rates(const Rows& rows, Series& out) {
  for (const auto& [names, event] : rows.events) {
    if (event.sample_rate) out.add(event.sample_rate, names);
  }
}

void counted(const Rows& rows, Series& out) {
  out.add(rows.snapshot.totals[LW_C_SAMPLES]);
}

void memory_bytes(const Rows& rows, Series& out) {
  for (const snapshot::Traffic& row : rows.snapshot.uncore) {
    if (row.direction.empty()) continue;
    out.add(row.amount, labels({{"socket", std::to_string(row.socket)},
                                {"controller", row.pmu},
                                {"direction", row.direction}}));
  }
}

void uncore_events(const Rows& rows, Series& out) {
  for (const snapshot::Traffic& row : rows.snapshot.uncore) {
    if (!row.direction.empty()) continue;
    out.add(row.amount, labels({{"socket", std::to_string(row.socket)},
                                {"pmu", row.pmu},
                                {"event", row.event},
                                {"scale", row.unit}}));
  }
}

void collisions(const Rows& rows, Series& out) {
  if (rows.snapshot.source == "spe") out.add(rows.snapshot.accounting.collisions);
}

void build(const Rows& /*rows*/, Series& out) {
  out.add(1, labels({{"version", LINEWATCH_VERSION}}));
}

std::vector<Definition> make_definitions() {
  std::vector<Definition> table = {
      {"contended_samples_total", Counter, "Samples at contended cache lines.",
       samples_of(&Rows::contention), true},
      {"site_samples_total", Counter, "Samples at one of the costliest contended sites.",
       samples_of(&Rows::sites), true},
      {"load_latency_cycles", Histogram, "Latency of sampled loads, by the level that served them.",
       latency_by_level, true},
      {"workload_load_latency_cycles", Histogram, "Latency of a workload's sampled loads.",
       latency_by_workload, true},
      {"memory_bytes_total", Counter, "Bytes that a memory controller has moved.", memory_bytes},
      {"uncore_events_total", Counter, "Other events outside the cores.", uncore_events},

      {"source_up", Gauge, "1 for the source in use, 0 for each one passed over.", sources},
      {"samples_taken_total", Counter, "Samples that the source took: counted + filtered + lost.",
       value(&Accounting::taken)},
      {"samples_counted_total", Counter, "Samples that passed the filter.", counted, true},
      {"samples_filtered_total", Counter, "Samples that the filter rejected.",
       value(&Accounting::filtered)},
      {"samples_lost_total", Counter, "Samples lost before they were counted.",
       by("reason", &Accounting::lost), true},
      {"samples_expected_total", Counter, "The timer's elapsed time over its period.",
       value(&Accounting::expected)},
      {"samples_without_address_total", Counter,
       "Counted timer samples whose data address was not recovered.",
       by("reason", &Accounting::no_address)},
      {"samples_evicted_total", Counter, "Counted samples whose line was evicted from a table.",
       by("table", &Accounting::evicted)},
      {"throttles_total", Counter, "Times that the kernel paused an event for sampling too fast.",
       value(&Accounting::throttles)},
      {"collisions_total", Counter, "Pieces of a trace in which SPE dropped overlapping samples.",
       collisions},
      {"process_records_total", Counter, "Records of fork, exec, mmap and exit that were read.",
       value(&Accounting::process_records)},
      {"process_records_lost_total", Counter, "Lost records of fork, exec, mmap and exit.",
       value(&Accounting::lost_process_records)},
      {"event_enabled_seconds_total", Counter, "Time that an event was enabled, summed over CPUs.",
       by_event(&snapshot::Event::enabled_seconds)},
      {"event_running_seconds_total", Counter, "Time that an event was on the PMU.",
       by_event(&snapshot::Event::running_seconds)},
      {"event_sample_rate_hertz", Gauge, "The rate asked of each CPU at present.", sample_rates},
      {"kernel_sample_rate_limit_hertz", Gauge, "kernel.perf_event_max_sample_rate.",
       value(&Agent::kernel_rate_limit)},
      {"watchpoint_bursts_total", Counter, "Bursts of watchpoints.", value(&Watchpoints::bursts)},
      {"watchpoint_traps_total", Counter, "Accesses that watchpoints trapped.",
       value(&Watchpoints::traps)},
      {"watchpoint_traps_lost_total", Counter, "Traps that found the ring full.",
       value(&Watchpoints::lost_traps)},
      {"watchpoint_yields_total", Counter, "Bursts given up to another holder of the registers.",
       value(&Watchpoints::yields)},
      {"watchpoint_cleared_lines_total", Counter,
       "Hot lines that watchpoints showed not to be contended.",
       value(&Watchpoints::cleared_lines)},
      {"sampled_cpus", Gauge, "CPUs being sampled.", value(&Agent::sampled_cpus)},
      {"agent_cpu_seconds_total", Counter, "CPU time of the agent and its naming child.",
       value(&Agent::cpu_seconds)},
      {"agent_resident_bytes", Gauge, "The agent's resident memory.",
       value(&Agent::resident_bytes)},
      {"agent_kernel_bytes", Gauge, "The agent's BPF maps and perf rings.",
       value(&Agent::kernel_bytes)},
      {"attached_views", Gauge, "Clients of the control socket that have a view open.",
       value(&Agent::attached_views)},
      {"config_last_reload_successful", Gauge, "0 while the config file holds an error.",
       value(&Agent::config_loaded)},
      {"build_info", Gauge, "The agent's version.", build},
  };

  struct Unit {
    ShareOf share_of;
    std::string_view name, help;
  };
  struct Scope {
    Costs costs;
    std::string_view name, help;
  };
  for (const Unit& unit : {Unit{ShareOf::cpu_time, "cpu_seconds", "Sampled CPU time"},
                           {ShareOf::load_latency, "load_cycles", "Load latency times period"}}) {
    for (const Scope& scope : {Scope{&Rows::workloads, "workload", "of a whole workload"},
                               {&Rows::contention, "contended", "at contended cache lines"},
                               {&Rows::sites, "site", "at one of the costliest contended sites"}}) {
      table.push_back({fmt::format("{}_{}_total", scope.name, unit.name), Counter,
                       fmt::format("{} {}.", unit.help, scope.help),
                       weight_of(scope.costs, unit.share_of), true});
    }
  }

  struct Form {
    Figure figure;
    std::string_view all, prefix, suffix, help;
  };
  for (const Form& form :
       {Form{Figure::samples, "samples", "sampled_", "", "raw samples"},
        {Figure::events, "estimated_events", "estimated_", "", "each weighted by its period"},
        {Figure::cpu_seconds, "estimated_cpu_seconds", "estimated_", "_cpu_seconds",
         "the CPU time that they stand for"}}) {
    for (size_t i = 0; i < kCounters.size(); ++i) {
      table.push_back({i == LW_C_SAMPLES ? fmt::format("{}_total", form.all)
                                         : fmt::format("{}{}{}_total", form.prefix,
                                                       kCounters[i].name, form.suffix),
                       Counter, fmt::format("{}: {}.", kCounters[i].meaning, form.help),
                       by_workload(i, form.figure), true});
    }
  }
  return table;
}

}  // namespace

const std::vector<Definition>& definitions() {
  static const std::vector<Definition> table = make_definitions();
  return table;
}

}  // namespace lw::metrics
