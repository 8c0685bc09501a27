#include "pmu/events.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "pmu/vendor.h"
#include "sys/machine.h"

namespace lw::pmu {
namespace {

constexpr std::array<const Vendor*, 3> kVendors = {&kIntel, &kAmd, &kArm};
constexpr unsigned kMaxLdlat = 0xffff;

Result<Machine> find_machine(const Roots& roots) {
  for (const Vendor* vendor : kVendors) {
    std::vector<Pmu> pmus;
    for (const char* name : vendor->pmu_names) {
      if (auto pmu = read_pmu(roots, name); pmu && vendor->admit(*pmu))
        pmus.push_back(std::move(*pmu));
    }
    if (!pmus.empty()) return Machine{vendor, roots, read_processor(roots), std::move(pmus)};
  }
  return Error{.message = fmt::format("this machine has no memory PMU ({})",
                                      kIsX86 ? "Intel's PEBS or AMD's IBS" : "Arm's SPE"),
               .fix = fmt::format(
                   "Most virtual machines hide it. On bare metal, enable it in the firmware, {}",
                   kIsX86 ? "and run a kernel that is newer than the processor"
                          : "boot with kpti=off, and load the module arm_spe_pmu"),
               .code = ENODEV};
}

Result<> settle_rate(const Request& request, Spec& spec) {
  if (!spec.period && !spec.frequency) {
    spec.period = request.period;
    if (!spec.period) spec.frequency = request.frequency;
  }
  const uint64_t rate = spec.period ? *spec.period : *spec.frequency;
  if (rate == 0 || rate > std::numeric_limits<int64_t>::max()) {
    return usage_error(
        fmt::format("cannot sample with a {} of {}", spec.period ? "period" : "frequency", rate),
        "Give a number from 1 to 2^63 - 1");
  }
  return {};
}

Result<Wanted> merge_options(const Request& request, Spec spec) {
  Wanted wanted{.ops = request.ops, .ldlat = request.ldlat};
  if (!spec.name.empty()) {
    const Named named = LW_TRY(find_kind(spec.name));
    wanted.kind = named.kind;
    wanted.ops &= named.kind->ops;
    if (!wanted.ops) return outside_type(spec.name, named.kind->ops);
    if (named.ldlat) wanted.ldlat = named.ldlat;
  }
  if (wanted.ldlat > kMaxLdlat) {
    return usage_error(fmt::format("an ldlat of {} is too large", *wanted.ldlat),
                       fmt::format("Latencies end at {} cycles", kMaxLdlat));
  }
  const bool either = !spec.user && !spec.kernel;
  spec.user = request.user && (either || spec.user);
  spec.kernel = request.kernel && (either || spec.kernel);
  if (!spec.user && !spec.kernel) {
    return usage_error(fmt::format("'{}' would sample neither user nor kernel code", spec.text),
                       "Drop -u, -k or the event's modifier");
  }
  LW_TRY(settle_rate(request, spec));
  wanted.spec = std::move(spec);
  return wanted;
}

Result<std::vector<Wanted>> read_request(const Request& request) {
  std::vector<Wanted> all;
  const std::vector<std::string> both = {"mem-ldst"};
  for (const std::string& argument : request.specs.empty() ? both : request.specs) {
    for (Spec& spec : LW_TRY(parse_specs(argument))) {
      all.push_back(LW_TRY(merge_options(request, std::move(spec))));
    }
    if (all.size() > kMaxEvents) break;
  }
  return all;
}

// A code like r01cd names no PMU, which is enough where there is only one.
Result<> settle_pmu(const Machine& machine, Spec& spec) {
  std::vector<std::string> names(machine.pmus.size());
  std::ranges::transform(machine.pmus, names.begin(), &Pmu::name);
  if (spec.pmu.empty() && names.size() == 1) spec.pmu = names.front();
  if (std::ranges::contains(names, spec.pmu)) return {};
  return usage_error(
      fmt::format("'{}' does not name a memory PMU of this machine", spec.text),
      fmt::format("Write {}/.../, or a name from `linewatch list`", fmt::join(names, "/.../ or ")));
}

// BPF tells events apart by type and config, so two may share those only if they are the same.
Result<std::vector<Event>> without_repeats(std::vector<Event> events) {
  std::vector<Event> kept;
  for (Event& event : events) {
    const auto twin = std::ranges::find_if(kept, [&](const Event& other) {
      return other.attr.type == event.attr.type && other.attr.config == event.attr.config;
    });
    if (twin == kept.end()) {
      kept.push_back(std::move(event));
      // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both start out as zeros.
    } else if (std::memcmp(&twin->attr, &event.attr, sizeof event.attr) != 0) {
      return usage_error(fmt::format("{} and {} are one hardware event with two settings",
                                     twin->encoding, event.encoding),
                         "Keep one of them");
    }
  }
  return kept;
}

Result<Plan> plan_on(const Roots& roots, const Machine& machine, std::vector<Wanted> all) {
  Plan plan{.source = std::string(machine.vendor->source), .user = false, .kernel = false};
  for (Wanted& wanted : all) {
    if (!wanted.kind) LW_TRY(settle_pmu(machine, wanted.spec));
    if (auto& hertz = wanted.spec.frequency) hertz = limit_frequency(roots, *hertz, plan.notes);
    plan.user |= wanted.spec.user;
    plan.kernel |= wanted.spec.kernel;
  }
  if (all.size() <= kMaxEvents) LW_TRY(machine.vendor->plan(machine, all, plan));
  plan.events = LW_TRY(without_repeats(std::move(plan.events)));
  if (std::max(all.size(), plan.events.size()) > kMaxEvents) {
    return usage_error(fmt::format("more than {} events were asked for", kMaxEvents),
                       "Give fewer: a CPU runs about four at a time");
  }
  std::ranges::sort(plan.notes);
  plan.notes.erase(std::ranges::unique(plan.notes).begin(), plan.notes.end());
  return plan;
}

}  // namespace

uint64_t limit_frequency(const Roots& roots, uint64_t hertz, std::vector<std::string>& notes) {
  const std::optional<uint64_t> limit = sample_rate_limit(roots);
  if (!limit || hertz <= *limit) return hertz;
  notes.push_back(
      fmt::format("kernel.perf_event_max_sample_rate holds sampling to {} Hz.", *limit));
  return *limit;
}

Result<Plan> plan(const Roots& roots, const Request& request) {
  std::vector<Wanted> all = LW_TRY(read_request(request));
  return plan_on(roots, LW_TRY(find_machine(roots)), std::move(all));
}

uint64_t period_for(const Event& event, unsigned hertz) {
  // Odd, so as not to beat with a loop.
  return (event.busy_rate / hertz / event.period_step | 1) * event.period_step;
}

void spare_nohz_full(const Roots& roots, bool may_fix_periods, Plan& plan) {
  const auto has_frequency = [](const Event& event) { return event.attr.freq != 0; };
  if (system_cpus(roots, "nohz_full").empty() || std::ranges::none_of(plan.events, has_frequency)) {
    return;
  }
  if (!may_fix_periods) {
    plan.notes.emplace_back("a frequency keeps the tick running on nohz_full CPUs; -c does not");
    return;
  }
  for (Event& event : plan.events) {
    event.attr.sample_period = period_for(event, event.attr.sample_freq);
    event.attr.freq = 0;
  }
  plan.notes.emplace_back(
      "periods are fixed, so that nohz_full CPUs stay without a tick; the rate is that of a busy "
      "CPU, and -F would hold it");
}

std::optional<Plan> recognise(const std::string& cpuid, const std::string& pmu,
                              const perf_event_attr& attr) {
  std::vector<std::string> words = absl::StrSplit(cpuid, ',');
  words.resize(3);
  Processor processor{.vendor = words[0]};
  if (!absl::SimpleAtoi(words[1], &processor.family) ||
      !absl::SimpleAtoi(words[2], &processor.model)) {
    processor.family = processor.model = 0;
  }
  for (const Vendor* vendor : kVendors) {
    if (std::optional<Event> event = vendor->recognise(processor, {.name = pmu}, attr)) {
      return Plan{.source = std::string(vendor->source), .events = {std::move(*event)}};
    }
  }
  return std::nullopt;
}

Result<std::vector<Listed>> list(const Roots& roots, Request request) {
  request.ops = LW_OP_RMW;
  const Result<Machine> machine = find_machine(roots);
  std::vector<Listed> listed;
  for (const Vendor* vendor : kVendors) {
    if (machine ? machine->vendor != vendor : (vendor == &kArm) == kIsX86) continue;
    for (const Kind& kind : kinds()) {
      if (kind.source != vendor->source) continue;
      request.specs = {std::string(kind.name)};
      std::vector<Wanted> all = LW_TRY(read_request(request));
      listed.push_back(
          {.kind = &kind,
           .usual_encoding = vendor->usual_encoding(kind),
           .plan = machine ? plan_on(roots, *machine, std::move(all)) : machine.error()});
    }
  }
  return listed;
}

}  // namespace lw::pmu
