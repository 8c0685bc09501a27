#include "recording/events.h"

#include <absl/container/flat_hash_map.h>

#include "pmu/events.h"
#include "spe/cores.h"

namespace lw::recording {
namespace {

// One attribute of the recording.
struct RecordedEvent {
  std::string source;  // empty if the tables do not know it
  pmu::Event event;
  uint32_t index = Events::kNotOfMemory;
};

RecordedEvent recognise(const Contents& contents, size_t index) {
  const Header& header = contents.header;
  const Layout& layout = header.layouts[index];
  const perf_event_attr& attr = layout.attr();
  if (index == contents.trace_layout) {
    const unsigned ops = spe::ops_of(attr.config);
    return {"spe", {.name = spe::event_name(ops), .ops = ops, .fields = contents.trace_fields}};
  }
  if (!layout.has(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)) return {};
  const auto named = header.pmu_names.find(attr.type);
  const std::string name = named != header.pmu_names.end() ? named->second
                           : attr.type == PERF_TYPE_RAW    ? "cpu"
                                                           : "";
  const bool is_x86 = header.arch.empty() || header.arch.find("86") != std::string::npos;
  std::optional<pmu::Plan> plan = is_x86 ? pmu::recognise(header.cpuid, name, attr) : std::nullopt;
  if (!plan) return {};
  pmu::Event& event = plan->events[0];
  if (!layout.has(PERF_SAMPLE_DATA_SRC) && !event.implied_bits) {
    event.fields &= LW_HAS_LATENCY;
    event.implied_mask = LW_SRC_OP_MASK;
    event.implied_bits = event.ops == LW_OP_RMW ? LW_SRC_OP_NA : event.ops << 1;
  }
  return {plan->source, std::move(event)};
}

bool has_level(uint64_t data_src) {
  const unsigned level = lw_src_level(data_src);
  return level >= LW_N_L1 && level <= LW_N_PMEM;
}

// What a word proves that its event measures.
unsigned fields_shown(uint64_t data_src) {
  return (has_level(data_src) ? LW_HAS_LEVEL : 0) | (data_src & LW_SRC_HITM ? LW_HAS_HITM : 0) |
         (data_src & LW_SRC_PEER ? LW_HAS_PEER : 0) | (data_src & LW_SRC_LOCKED ? LW_HAS_LOCK : 0) |
         (data_src & (LW_SRC_TLB_MASK & LW_SRC_TLB_MASK << 1) ? LW_HAS_TLB : 0) |
         (data_src & (LW_SRC_BLOCKED_DATA | LW_SRC_BLOCKED_ADDRESS) ? LW_HAS_BLOCK : 0);
}

// Of an event that we do not know: one that reports snoops would have reported a transfer.
unsigned fields_suggested(uint64_t data_src, const std::string& arch) {
  const bool snoops = data_src & (LW_SRC_SNOOP_NONE | LW_SRC_SNOOP_HIT | LW_SRC_SNOOP_MISS);
  if (!snoops || !(data_src & LW_SRC_LOAD)) return 0;
  return arch == "aarch64" || arch == "arm64" ? LW_HAS_PEER : LW_HAS_HITM;
}

}  // namespace

Events interpret(const Contents& contents) {
  const Header& header = contents.header;
  std::vector<RecordedEvent> recorded;
  recorded.reserve(header.layouts.size());
  for (size_t i = 0; i < header.layouts.size(); ++i) recorded.push_back(recognise(contents, i));

  Events all;
  for (const auto& [act, nothing] : contents.acts) {
    auto& [source, event, index] = recorded[act.layout];
    // What the sample itself says of a level goes before what its event stands for.
    const uint64_t implied =
        event.implied_mask & (has_level(act.data_src) ? LW_SRC_OP_MASK : ~0ULL);
    const uint64_t data_src = (act.data_src & ~implied) | (event.implied_bits & implied);
    all.acts.push_back({data_src});
    if (!lw_op_of(data_src)) continue;
    all.has_samples = true;
    event.ops |= lw_op_of(data_src);
    event.fields |= fields_shown(data_src);
    if (source.empty()) event.fields |= fields_suggested(data_src, header.arch);
  }

  absl::flat_hash_map<std::string, uint32_t> by_name;
  for (size_t i = 0; i < recorded.size(); ++i) {
    auto& [source, event, index] = recorded[i];
    if (!event.ops) continue;
    const perf_event_attr& attr = header.layouts[i].attr();
    const std::string encoding = header.event_name(i);
    if (event.name.empty()) event.name = encoding;
    // It is there only if it was asked for, and the kernel could give it.
    event.fields &= ~LW_HAS_LATENCY;
    if (contents.has_latency[i] && event.ops & LW_OP_LOAD) event.fields |= LW_HAS_LATENCY;
    index = by_name.try_emplace(event.name, all.events.size()).first->second;
    if (index == all.events.size()) all.events.push_back({event.name});
    Events::Event& merged = all.events[index];
    if (merged.encoding.size() < 1024) {
      merged.encoding += (merged.encoding.empty() ? "" : " ") + encoding;
    }
    merged.frequency = attr.freq ? attr.sample_freq : 0;
    all.fields |= merged.fields |= event.fields;
    all.ops |= merged.ops |= event.ops;
    if (all.source.empty()) all.source = source;
  }
  if (all.source.empty()) all.source = "hardware";
  for (size_t i = 0; i < all.acts.size(); ++i) {
    all.acts[i].event = recorded[contents.acts[i].key.layout].index;
  }
  return all;
}

}  // namespace lw::recording
