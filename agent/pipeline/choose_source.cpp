#include "pipeline/choose_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "sources/refusal.h"
#include "sys/machine.h"

namespace lw {
namespace {

// Samples a second for each CPU and event. Primes, so as not to beat with periodic work. A timer
// interrupt costs up to 40 µs in a VM, and a PMU's NMI a few.
struct Rates {
  unsigned always_on;
  unsigned on_demand;
};
constexpr Rates kTimerRates{47, 401};
constexpr Rates kHardwareRates{251, 1999};

// The timer, as a plan of one event.
Result<pmu::Plan> plan_timer(const pmu::Request& request) {
  if (!kIsX86) {
    return Error{
        .message = "the timer source is for x86-64 only",
        .fix = "On arm64 it takes SPE; `linewatch doctor` tells whether this machine has it",
        .code = ENODEV};
  }
  if (!request.specs.empty() || request.ldlat) {
    return usage_error("the timer source has no events to choose and measures no latency",
                       "Leave out -e and --ldlat");
  }
  if (request.period ? *request.period < 1'000'000'000 / kFastestTimer
                     : request.frequency > kFastestTimer) {
    return usage_error(fmt::format("a timer above {} Hz would slow what it watches", kFastestTimer),
                       "Lower -F, or raise -c, which is in nanoseconds for the timer");
  }
  pmu::Event event{
      .name = "cpu-clock", .encoding = "cpu-clock", .ops = request.ops, .fields = LW_HAS_LOCK};
  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.config = PERF_COUNT_SW_CPU_CLOCK;
  event.attr.freq = !request.period;
  event.attr.sample_period = request.period.value_or(request.frequency);
  return pmu::Plan{
      .source = "timer", .events = {event}, .user = request.user, .kernel = request.kernel};
}

Result<ChosenSource> open(const Options& options, CgroupNames& cgroups, bool timer,
                          std::string& name) {
  ChosenSource chosen;
  pmu::Request request = options.request;
  const Rates& rates = timer ? kTimerRates : kHardwareRates;
  chosen.on_demand = rates.on_demand;
  if (!request.frequency) request.frequency = options.always_on ? rates.always_on : rates.on_demand;
  if (!request.period) {
    request.frequency = pmu::limit_frequency(options.roots, request.frequency, chosen.notes);
  }

  pmu::Plan plan = LW_TRY(timer ? plan_timer(request) : pmu::plan(options.roots, request));
  if (name != "hardware" && name != plan.source) {
    return Error{.message = fmt::format("this machine has {}, not {}", plan.source, name),
                 .fix = "Use --source auto",
                 .code = ENODEV};
  }
  name = plan.source;
  const auto is_at_the_rate = [&](const pmu::Event& event) {
    if (event.is_trace)
      return event.attr.sample_period == pmu::period_for(event, request.frequency);
    return event.attr.freq && event.attr.sample_freq == request.frequency;
  };
  chosen.frequency = std::ranges::all_of(plan.events, is_at_the_rate) ? request.frequency : 0;
  if (!timer) {
    pmu::spare_nohz_full(options.roots, !options.request.frequency && request.specs.empty(), plan);
  }
  const CpuList spared = system_cpus(options.roots, "nohz_full");
  if (options.selection.cpus.empty() && !spared.empty()) {
    chosen.notes.push_back(
        fmt::format("The CPUs in nohz_full ({}) are not sampled. To include them, name them in -C.",
                    format_cpu_list(spared)));
  }
  chosen.notes.insert(chosen.notes.end(), plan.notes.begin(), plan.notes.end());
  chosen.source = LW_TRY(Source::open({.roots = options.roots,
                                       .selection = options.selection,
                                       .plan = std::move(plan),
                                       .cgroups = cgroups,
                                       .watchpoints = options.watchpoints,
                                       .least_cpus = options.least_cpus}));
  return chosen;
}

}  // namespace

Result<ChosenSource> choose_source(const Options& options, CgroupNames& cgroups,
                                   std::vector<snapshot::SourceStatus>& tried) {
  const auto attempt = [&](std::string name) {
    Result<ChosenSource> chosen = open(options, cgroups, name == "timer", name);
    tried.push_back({.source = name, .up = chosen.has_value()});
    if (!chosen) {
      tried.back().reason = reason_of(chosen.error());
      // Having no PMU is common, and nothing that most users could fix.
      const Error& error = chosen.error();
      tried.back().detail = error.code == ENODEV ? error.message : error.text();
    }
    return chosen;
  };
  if (options.source != "auto") return attempt(options.source);

  Result<ChosenSource> hardware = attempt("hardware");
  const bool needs_hardware = !options.request.specs.empty() || options.request.ldlat;
  if (hardware || hardware.error().usage || needs_hardware || !kIsX86) return hardware;
  return attempt("timer");
}

}  // namespace lw
