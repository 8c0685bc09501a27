// Intel's PEBS: load latency, precise stores and the data-address events.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "bpf/classify.h"
#include "pmu/cores.h"
#include "pmu/vendor.h"

namespace lw::pmu {
namespace {

constexpr std::array<const char*, 4> kIntelPmus = {"cpu", "cpu_core", "cpu_atom", "cpu_lowpower"};
constexpr unsigned kDefaultLdlat = 30;
constexpr unsigned kIntelMinLdlat = 3;
// A core times one load at a time, so it counts at most one in every `ldlat` cycles.
constexpr uint64_t kBusyLoadCycles = 600'000'000;
constexpr uint64_t kBusyAccesses = 2'000'000'000;
constexpr uint64_t kAuxCode = 0x8203;
constexpr const char* kAux = "mem-loads-aux";

// Some kernels show stray bytes in these files, whose values are the same on every hybrid.
struct Repair {
  std::string_view pmu;
  const char* event;
  const char* terms;
};
constexpr auto kRepairs = std::to_array<Repair>({
    {"cpu_core", "mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {"cpu_core", "mem-stores", "event=0xcd,umask=0x2"},
    {"cpu_core", kAux, "event=0x03,umask=0x82"},
    {"cpu_atom", "mem-loads", "event=0xd0,umask=0x5,ldlat=3"},
    {"cpu_atom", "mem-stores", "event=0xd0,umask=0x6"},
});

// Level 3 asks for a counter that the load event cannot use on recent cores.
unsigned precision(const Pmu& pmu) {
  const auto most = pmu.caps.find("max_precise");
  if (most == pmu.caps.end()) return 2;
  return most->second == "0" ? 0 : most->second == "1" ? 1 : 2;
}

bool admit(Pmu& pmu) {
  for (const Repair& repair : kRepairs) {
    if (pmu.name != repair.pmu || !pmu.events.contains(repair.event)) continue;
    if (!encode(pmu, {{repair.event}})) {
      pmu.events[repair.event] = parse_terms(repair.terms).value_or(Terms{});
    }
  }
  const auto is_named = [&](const Kind& kind) {
    return pmu.events.contains(std::string(kind.sysfs));
  };
  return precision(pmu) > 0 && std::ranges::any_of(kinds(), is_named);
}

Terms code_terms(uint64_t code) {
  return {{"event", code & 0xff}, {"umask", code >> 8}};
}

std::string usual_encoding(const Kind& kind) {
  Terms terms = {{std::string(kind.sysfs)}};
  if (kind.code) terms = code_terms(kind.code);
  if (kind.name == "mem-loads") put_term(terms, "ldlat", kDefaultLdlat);
  return fmt::format("cpu/{}/pp", format_terms(terms));
}

// From sysfs where it names the event, and else from the table of cores.
std::optional<Terms> terms_of(const Kind& kind, const Pmu& pmu, const Core& core) {
  for (const std::string& name : {std::string(kind.sysfs), std::string(kind.name)}) {
    if (encode(pmu, {{name}})) return Terms{{name}};
  }
  const auto needed = kind.name == "local-dram" ? DataAddress::kAll : DataAddress::kAllButLocalDram;
  if (kind.code && core.data_address >= needed) return code_terms(kind.code);
  return std::nullopt;
}

const Kind* kind_with_code(uint64_t code, const Pmu& pmu, const Core& core) {
  for (const Kind& kind : kinds()) {
    const auto terms = kind.source == "pebs" ? terms_of(kind, pmu, core) : std::nullopt;
    if (terms && encode(pmu, *terms).value_or(Config{})[0] == code) return &kind;
  }
  return nullptr;
}

// The operation of a memory event that we have no name for; 0 if it has none or both.
unsigned ops_of_code(uint64_t code) {
  const unsigned event = code & 0xff;
  const unsigned low_umask = (code >> 8) & LW_OP_RMW;
  if (event == 0xd0) return low_umask == LW_OP_RMW ? 0 : low_umask;
  return event >= 0xd1 && event <= 0xd4 ? LW_OP_LOAD : 0;
}

void imply(uint64_t bits, Event& event) {
  event.implied_bits = bits | (event.ops == LW_OP_LOAD ? LW_SRC_LOAD : LW_SRC_STORE);
  for (const uint64_t part : {LW_SRC_OP_MASK, LW_SRC_LEVEL_MASK | LW_SRC_NUMBER_MASK,
                              LW_SRC_SNOOP_MASK, LW_SRC_LOCK_MASK, LW_SRC_TLB_MASK}) {
    if (event.implied_bits & part) event.implied_mask |= part;
  }
}

// Its name, and what its samples mean.
Result<Event> describe(const Wanted& wanted, const Kind* kind, uint64_t code, const Core& core) {
  Event event{.name = kind ? std::string(kind->name) : fmt::format("r{:04x}", code),
              .ops = kind ? kind->ops : ops_of_code(code)};
  if (!event.ops) {
    return usage_error(fmt::format("'{}' is not an event of loads or of stores", wanted.spec.text),
                       "`linewatch list -v` shows the events that give a data address");
  }
  if (!(event.ops & wanted.ops)) return outside_type(event.name, event.ops);
  if (!kind || kind->code) {
    event.fields = kind ? kind->fields : 0;
    imply(kind ? kind->implied : 0, event);
  } else if (event.ops == LW_OP_LOAD) {
    event.fields = core.load_fields;
  } else {
    event.fields = core.store_fields;
    if (core.calls_stores_loads) imply(0, event);
  }
  if (!wanted.spec.label.empty()) event.name = wanted.spec.label;
  return event;
}

// The threshold in the terms wins over --ldlat, and that over the default.
void put_ldlat(const Wanted& wanted, uint64_t encoded, Terms& terms, Plan& plan) {
  const bool is_given = std::ranges::any_of(wanted.spec.terms, [](const Term& term) {
    return term.name == "ldlat" || term.name == "config1";
  });
  const uint64_t ldlat =
      is_given ? encoded : wanted.ldlat.value_or(wanted.kind ? kDefaultLdlat : encoded);
  if (ldlat < kIntelMinLdlat && (is_given || wanted.ldlat)) {
    plan.notes.push_back(
        fmt::format("ldlat is raised to {}, the least that Intel allows", kIntelMinLdlat));
  }
  std::erase_if(terms, [](const Term& term) { return term.name == "config1"; });
  put_term(terms, "ldlat", std::max<uint64_t>(ldlat, kIntelMinLdlat));
}

// Some cores give a load's data source only while the auxiliary event is on. It is set up as perf
// does it, precise and sampling, but with a period that makes its interrupts rare.
Result<perf_event_attr> aux_leader(const Pmu& pmu, perf_event_attr attr) {
  attr.config = LW_TRY(encode(pmu, {{kAux}}))[0];
  attr.config1 = 0;
  attr.freq = 0;
  attr.sample_period = std::numeric_limits<int32_t>::max();
  return attr;
}

bool sets_other_bits(const Pmu& pmu, Config config) {
  for (const char* name : {"event", "umask", "ldlat"}) {
    if (pmu.fields.contains(name)) pmu.fields.at(name).set(config, 0);
  }
  return config != Config{};
}

Result<> add_event(const Wanted& wanted, const Kind* kind, Terms terms, const Pmu& pmu,
                   const Core& core, Plan& plan) {
  Config config = LW_TRY(encode(pmu, terms));
  if (config[0] == kAuxCode) return {};
  if (!kind) kind = kind_with_code(config[0], pmu, core);
  Event event = LW_TRY(describe(wanted, kind, config[0], core));
  const bool has_ldlat = event.fields & LW_HAS_LATENCY;
  if (has_ldlat) {
    put_ldlat(wanted, config[1], terms, plan);
    config = LW_TRY(encode(pmu, terms));
  }
  if (sets_other_bits(pmu, config)) {
    return usage_error(fmt::format("'{}' has a setting that PEBS forbids", wanted.spec.text),
                       "Give only event, umask and ldlat");
  }

  event.cpus = pmu.cpus;
  event.cpus_file = pmu.cpus_file;
  event.busy_rate = has_ldlat ? kBusyLoadCycles / std::max<uint64_t>(config[1], 1) : kBusyAccesses;
  event.attr = sampling_attr(pmu, config, wanted.spec);
  event.attr.precise_ip = precision(pmu);
  // As perf does: PEBS records of a virtual machine mean nothing here, and can harm it.
  event.attr.exclude_guest = 1;
  if (!event.attr.freq && event.attr.sample_period < core.min_period) {
    event.attr.sample_period = core.min_period;
    plan.notes.push_back(fmt::format("the period is raised to {}", core.min_period));
  }
  const std::string modifiers =
      exclude_other_mode(wanted.spec, event.attr) + std::string(precision(pmu), 'p');
  const std::string body = fmt::format("{}/{}/", pmu.name, format_terms(terms));
  event.encoding = body + modifiers;
  if (has_ldlat && pmu.events.contains(kAux)) {
    event.leader = LW_TRY(aux_leader(pmu, event.attr));
    event.encoding = fmt::format("{{{}/{}/,{}}}:{}", pmu.name, kAux, body, modifiers);
  }
  if (precision(pmu) < 2) {
    plan.notes.emplace_back("this PMU reports the instruction after each access");
  }
  plan.events.push_back(std::move(event));
  return {};
}

// A name stands for that event on each PMU that has it, and IBS's names for our nearest events.
Result<> add_named(const Machine& machine, const Wanted& wanted, Plan& plan) {
  const size_t before = plan.events.size();
  for (const Kind& kind : kinds()) {
    const bool is_nearest = !wanted.kind->code && !kind.code && kind.source == "pebs";
    if (!(&kind == wanted.kind || is_nearest) || kind.source != "pebs" ||
        !(kind.ops & wanted.ops)) {
      continue;
    }
    for (const Pmu& pmu : machine.pmus) {
      const Core core = core_of(machine.processor, pmu);
      if (const auto terms = terms_of(kind, pmu, core)) {
        LW_TRY(add_event(wanted, &kind, *terms, pmu, core, plan));
      } else {
        const std::string cpus = pmu.cpus.empty() ? "" : " on CPUs " + format_cpu_list(pmu.cpus);
        plan.notes.push_back(
            fmt::format("{} is not sampled{}: the PMU {} lacks it", kind.name, cpus, pmu.name));
      }
    }
  }
  if (plan.events.size() > before) return {};
  const std::string_view missing = wanted.kind->code           ? wanted.kind->name
                                   : wanted.ops == LW_OP_STORE ? "mem-stores"
                                                               : "mem-loads";
  return usage_error(fmt::format("this processor has no event {}", missing),
                     "`linewatch list` shows the events that it has");
}

Result<> plan_pebs(const Machine& machine, const std::vector<Wanted>& all, Plan& plan) {
  for (const Wanted& wanted : all) {
    if (wanted.kind) {
      LW_TRY(add_named(machine, wanted, plan));
      continue;
    }
    const Pmu& pmu = *std::ranges::find(machine.pmus, wanted.spec.pmu, &Pmu::name);
    LW_TRY(
        add_event(wanted, nullptr, wanted.spec.terms, pmu, core_of(machine.processor, pmu), plan));
  }
  if (plan.events.empty()) {
    return usage_error(fmt::format("{} takes no samples of its own", kAux),
                       "Use mem-loads, which opens it where it is needed");
  }
  const auto has_ldlat = [](const Event& event) { return event.fields & LW_HAS_LATENCY; };
  if (all.front().ldlat && std::ranges::none_of(plan.events, has_ldlat)) {
    plan.notes.emplace_back("--ldlat has no effect: only mem-loads measures latency");
  }
  return {};
}

std::optional<Event> recognise_pebs(const Processor& processor, const Pmu& named,
                                    const perf_event_attr& attr) {
  Pmu pmu = named;
  const bool is_intel = processor.vendor.empty() || processor.vendor == "GenuineIntel";
  if (!is_intel || !std::ranges::contains(kIntelPmus, pmu.name)) return std::nullopt;
  const uint64_t code = attr.config & 0xffff;
  const bool is_small = code == 0x05d0 || code == 0x06d0;
  if (is_small) pmu.name = "cpu_atom";
  Core core = core_of(processor, pmu);
  if (code == 0x82d0) core.store_fields = LW_HAS_LEVEL;

  // The drivers' codes for mem-loads and mem-stores, which sysfs would have told.
  const bool loads = code == 0x01cd || code == 0x05d0 || code == 0x100b;
  const bool stores = code == 0x02cd || code == 0x06d0 || code == 0x82d0;
  if (!loads && !stores && !attr.precise_ip) return std::nullopt;
  const auto kind = std::ranges::find_if(kinds(), [&](const Kind& one) {
    return loads || stores ? one.name == (loads ? "mem-loads" : "mem-stores")
                           : one.code && one.code == code;
  });
  Result<Event> event =
      describe({.ops = LW_OP_RMW}, kind == kinds().end() ? nullptr : &*kind, code, core);
  return event ? std::optional(std::move(*event)) : std::nullopt;
}

}  // namespace

const Vendor kIntel = {"pebs", kIntelPmus, admit, plan_pebs, usual_encoding, recognise_pebs};

}  // namespace lw::pmu
