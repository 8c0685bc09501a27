#include "pmu/vendor.h"

#include <fmt/core.h>

namespace lw::pmu {

perf_event_attr sampling_attr(const Pmu& pmu, const Config& config, const Spec& spec) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = pmu.type;
  attr.config = config[0];
  attr.config1 = config[1];
  attr.config2 = config[2];
  // Drivers leave garbage in a field that was not asked for. Every kernel knows WEIGHT, and puts
  // the same latency in it as in the first part of WEIGHT_STRUCT.
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC |
                     PERF_SAMPLE_WEIGHT;
  attr.freq = !spec.period;
  attr.sample_period = spec.period ? *spec.period : *spec.frequency;
  // With a fixed period and without this, Intel's driver batches samples and BPF sees almost none.
  attr.wakeup_events = 1;
  return attr;
}

std::string exclude_other_mode(const Spec& spec, perf_event_attr& attr) {
  attr.exclude_user = !spec.user;
  attr.exclude_kernel = !spec.kernel;
  if (spec.user == spec.kernel) return "";
  return spec.user ? "u" : "k";
}

void put_term(Terms& terms, const std::string& name, uint64_t value) {
  std::erase_if(terms, [&](const Term& term) { return term.name == name; });
  terms.push_back({name, value});
}

Result<Wanted> merge_into_one(const std::vector<Wanted>& all, const char* unit, const char* names) {
  Wanted merged = all.front();
  for (const Wanted& wanted : all) {
    if (wanted.kind && wanted.kind->code) {
      return usage_error(fmt::format("{} is an event of Intel's processors", wanted.kind->name),
                         fmt::format("This one has {}", names));
    }
    if (all.size() > 1 && (!wanted.kind || wanted.spec.user != merged.spec.user ||
                           wanted.spec.kernel != merged.spec.kernel)) {
      return usage_error(fmt::format("{} runs only one event at a time", unit),
                         "Give -e a single event");
    }
    merged.ops |= wanted.ops;
    if (wanted.ops & LW_OP_LOAD) merged.ldlat = wanted.ldlat;
  }
  return merged;
}

Error outside_type(const std::string& event, unsigned ops) {
  return usage_error(fmt::format("{} samples only {}, which -t leaves out", event,
                                 ops == LW_OP_LOAD ? "loads" : "stores"),
                     "Drop -t or that event");
}

}  // namespace lw::pmu
