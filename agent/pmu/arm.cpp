// Arm's SPE: one event for any operation, whose records the hardware writes to a trace buffer.
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "pmu/vendor.h"
#include "spe/cores.h"

namespace lw::pmu {
namespace {

// There is one for each design of core.
constexpr std::array kSpePmus = {"arm_spe_0", "arm_spe_1", "arm_spe_2", "arm_spe_3"};
constexpr uint64_t kSpePeriodStep = 256;
constexpr uint64_t kLongestPeriod = 0xffffff00;

Terms terms_for(unsigned ops, Terms terms) {
  put_term(terms, "ts_enable", 1);
  if (ops & LW_OP_LOAD) put_term(terms, "load_filter", 1);
  if (ops & LW_OP_STORE) put_term(terms, "store_filter", 1);
  return terms;
}

// The driver takes no frequency.
void fix_period(const Pmu& pmu, const Spec& spec, Event& event, Plan& plan) {
  uint64_t least = kSpePeriodStep;
  if (const auto cap = pmu.caps.find("min_interval"); cap != pmu.caps.end()) {
    if (!absl::SimpleAtoi(cap->second, &least)) least = kSpePeriodStep;
  }
  const uint64_t wanted = spec.period ? *spec.period : period_for(event, *spec.frequency);
  const uint64_t period =
      std::min(std::max(wanted / kSpePeriodStep * kSpePeriodStep, least), kLongestPeriod);
  event.attr.freq = 0;
  event.attr.sample_period = period;
  if (period == wanted) return;
  plan.notes.push_back(fmt::format("the period is {}: SPE takes multiples of {} from {} to {}",
                                   period, kSpePeriodStep, least, kLongestPeriod));
}

Result<> add_event(const Machine& machine, const Pmu& pmu, const Wanted& wanted, Plan& plan) {
  const Spec& spec = wanted.spec;
  const unsigned passed = spe::ops_of(LW_TRY(encode(pmu, spec.terms))[0]);
  Event event{.cpus = pmu.cpumask,
              .busy_rate = kBusyOperations,
              .period_step = kSpePeriodStep,
              .is_trace = true,
              .ops = wanted.ops & passed};
  if (!passed) return usage_error(spec.text + " samples only branches", "Leave out branch_filter");
  if (!event.ops) return outside_type(spec.text, passed);
  event.name = spec.label.empty() ? spe::event_name(event.ops) : spec.label;
  event.fields = spe::Core(main_id(machine.roots, pmu.cpumask.front())).fields();
  if (!(event.ops & LW_OP_LOAD)) event.fields &= ~LW_HAS_LATENCY;

  Terms terms = terms_for(event.ops, spec.terms);
  if (wanted.kind) put_term(terms, "jitter", 1);
  // The hardware's own threshold would thin out the stores too.
  event.min_latency = wanted.ldlat.value_or(0);
  event.attr = sampling_attr(pmu, LW_TRY(encode(pmu, terms)), spec);
  fix_period(pmu, spec, event, plan);
  event.encoding =
      fmt::format("{}/{}/{}", pmu.name, format_terms(terms), exclude_other_mode(spec, event.attr));
  plan.events.push_back(std::move(event));
  return {};
}

Result<> plan_spe(const Machine& machine, const std::vector<Wanted>& all, Plan& plan) {
  const Wanted wanted = LW_TRY(merge_into_one(all, "SPE", "spe-load, spe-store and spe-ldst"));
  for (const Pmu& pmu : machine.pmus) {
    if (!wanted.kind && wanted.spec.pmu != pmu.name) continue;
    LW_TRY(add_event(machine, pmu, wanted, plan));
    if (!spe::Core(main_id(machine.roots, pmu.cpumask.front())).is_known()) {
      plan.notes.emplace_back(
          "the codes of SPE's data sources are not known for this core, so levels come from its "
          "events alone, and peer hits are missing");
    }
  }
  return {};
}

}  // namespace

// A recording's trace says what its event was, so there is nothing to recognise.
constinit const Vendor kArm = {
    "spe",
    kSpePmus,
    [](Pmu& pmu) { return !pmu.cpumask.empty(); },
    plan_spe,
    [](const Kind& kind) { return "arm_spe_0/" + format_terms(terms_for(kind.ops, {})) + "/"; },
    [](const Processor&, const Pmu&, const perf_event_attr&) { return std::optional<Event>(); }};

}  // namespace lw::pmu
