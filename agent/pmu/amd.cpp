// AMD's IBS: one event that tags any operation, and filters that depend on the kernel.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "pmu/vendor.h"

namespace lw::pmu {
namespace {

constexpr std::array<const char*, 1> kIbsPmus = {"ibs_op"};
constexpr unsigned kIbsMinLdlat = 128;
constexpr unsigned kIbsMaxLdlat = 2048;
constexpr uint64_t kIbsPeriodStep = 16;
constexpr uint64_t kMinPeriod = 144;

bool is_amd(const Processor& processor) {
  return processor.vendor == "AuthenticAMD" || processor.vendor == "HygonGenuine";
}

// Zen 3 cannot tell a modified line from a clean one. Nor can we, of a processor that we do not
// know.
bool reports_hitm(const Processor& processor, const Pmu& pmu) {
  if (pmu.has_cap("zen4_ibs_extensions")) return true;
  const int model = processor.model;
  const bool is_zen3 =
      processor.family == 0x19 && (model < 0x10 || (model >= 0x20 && model < 0x60));
  return !is_zen3 && is_amd(processor);
}

unsigned fields_of(const Processor& processor, const Pmu& pmu, unsigned ops) {
  const unsigned of_loads = LW_HAS_LATENCY | (reports_hitm(processor, pmu) ? LW_HAS_HITM : 0);
  return LW_HAS_LEVEL | LW_HAS_TLB | LW_HAS_LOCK | (ops & LW_OP_LOAD ? of_loads : 0);
}

const Kind& kind_for(unsigned ops) {
  return *std::ranges::find_if(
      kinds(), [&](const Kind& kind) { return kind.source == "ibs" && kind.ops == ops; });
}

// What the driver would refuse among the user's own terms, and the operations that they let pass.
Result<unsigned> check_terms(const Pmu& pmu, const Spec& spec) {
  const Config config = LW_TRY(encode(pmu, spec.terms));
  Config unknown = config;
  for (const auto& entry : pmu.fields) entry.second.set(unknown, 0);
  if (unknown != Config{}) {
    return usage_error(fmt::format("'{}' sets bits that ibs_op has no term for", spec.text),
                       "Use its terms by name, and -c for the period");
  }
  unsigned ops =
      (pmu.get(config, "ldop") ? LW_OP_LOAD : 0) | (pmu.get(config, "stop") ? LW_OP_STORE : 0);
  if (!ops) ops = LW_OP_RMW;
  const uint64_t ldlat = pmu.get(config, "ldlat");
  if (!ldlat) return ops;
  if (ldlat < kIbsMinLdlat || ldlat > kIbsMaxLdlat) {
    return usage_error(fmt::format("IBS takes an ldlat from {} to {}", kIbsMinLdlat, kIbsMaxLdlat),
                       "--ldlat takes any other");
  }
  if (!(ops & LW_OP_LOAD)) return usage_error("IBS's ldlat drops every store", "Leave it out");
  return LW_OP_LOAD;
}

// The hardware's threshold drops every store, so it serves only where none is wanted.
void apply_ldlat(const Pmu& pmu, unsigned ldlat, Terms& terms, Event& event, Plan& plan) {
  if (!(event.ops & LW_OP_LOAD)) {
    plan.notes.emplace_back("--ldlat has no effect on stores");
  } else if (event.ops == LW_OP_LOAD && pmu.has_cap("ldlat") && pmu.fields.contains("ldlat") &&
             ldlat >= kIbsMinLdlat && ldlat <= kIbsMaxLdlat) {
    put_term(terms, "ldlat", ldlat);
    plan.notes.emplace_back(
        "with its own ldlat, IBS may sample only loads that miss L3, which hides sharing between "
        "cores that have the same L3; -t load,store avoids that");
  } else {
    event.min_latency = ldlat;
  }
}

Result<> plan_ibs(const Machine& machine, const std::vector<Wanted>& all, Plan& plan) {
  const Pmu& pmu = machine.pmus.front();
  const Wanted wanted = LW_TRY(merge_into_one(all, "IBS", "mem-load, mem-store and mem-ldst"));
  const Spec& spec = wanted.spec;
  const unsigned passed = LW_TRY(check_terms(pmu, spec));
  Event event{
      .busy_rate = kBusyOperations, .period_step = kIbsPeriodStep, .ops = wanted.ops & passed};
  if (!event.ops) return outside_type(spec.text, passed);
  event.name = spec.label.empty() ? kind_for(event.ops).name : spec.label;
  event.fields = fields_of(machine.processor, pmu, event.ops);

  Terms terms = spec.terms;
  // By cycles, IBS would tag whatever follows a stall, and a sum of periods would count no loads.
  if (wanted.kind && pmu.fields.contains("cnt_ctl")) put_term(terms, "cnt_ctl", 1);
  if (wanted.ldlat.value_or(0) && !pmu.get(LW_TRY(encode(pmu, terms)), "ldlat")) {
    apply_ldlat(pmu, *wanted.ldlat, terms, event, plan);
  }
  // The driver's filters only save time: BPF applies the same ones. Without swfilt the driver
  // refuses every exclude bit.
  const bool has_swfilt = pmu.fields.contains("swfilt");
  const bool filters_ops = has_swfilt && pmu.has_cap("swfilt_ldst") &&
                           pmu.fields.contains("ldop") && pmu.fields.contains("stop");
  const bool filters_mode = has_swfilt && spec.user != spec.kernel;
  if (filters_ops || filters_mode) put_term(terms, "swfilt", 1);
  if (filters_ops && (event.ops & LW_OP_LOAD)) put_term(terms, "ldop", 1);
  if (filters_ops && (event.ops & LW_OP_STORE)) put_term(terms, "stop", 1);

  event.attr = sampling_attr(pmu, LW_TRY(encode(pmu, terms)), spec);
  const std::string modifier = filters_mode ? exclude_other_mode(spec, event.attr) : "";
  event.encoding = fmt::format("{}/{}/{}", pmu.name, format_terms(terms), modifier);
  if (spec.period) {
    const uint64_t period = std::max(kMinPeriod, *spec.period / kIbsPeriodStep * kIbsPeriodStep);
    event.attr.sample_period = period;
    if (period != *spec.period) {
      plan.notes.push_back(fmt::format("the period is {}: IBS takes multiples of {} from {} up",
                                       period, kIbsPeriodStep, kMinPeriod));
    }
  }
  plan.needs_sample_flags = true;
  plan.events.push_back(std::move(event));
  return {};
}

// On AMD the kernel hands any precise event of the core to IBS.
std::optional<Event> recognise_ibs(const Processor& processor, const Pmu& pmu,
                                   const perf_event_attr& attr) {
  if (pmu.name != kIbsPmus[0] && !(is_amd(processor) && attr.precise_ip)) return std::nullopt;
  return Event{.name = std::string(kind_for(LW_OP_RMW).name),
               .ops = LW_OP_RMW,
               .fields = fields_of(processor, pmu, LW_OP_RMW)};
}

}  // namespace

constinit const Vendor kAmd = {"ibs",
                               kIbsPmus,
                               [](Pmu&) { return true; },
                               plan_ibs,
                               [](const Kind&) { return std::string("ibs_op/cnt_ctl=1/"); },
                               recognise_ibs};

}  // namespace lw::pmu
