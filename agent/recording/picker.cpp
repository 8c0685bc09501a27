#include "recording/picker.h"

#include <absl/strings/strip.h>

namespace lw::recording {
namespace {

uint32_t facts_of(const Contents& contents) {
  using filter::fact_bits;
  constexpr std::pair<uint64_t, uint32_t> kFactsOfField[] = {
      {PERF_SAMPLE_IP, fact_bits({LW_F_IP})},
      {PERF_SAMPLE_TID, fact_bits({LW_F_PID, LW_F_TID, LW_F_COMM, LW_F_COMM_END})},
      {PERF_SAMPLE_TIME, fact_bits({LW_F_TIME})},
      {PERF_SAMPLE_CPU, fact_bits({LW_F_CPU})},
      {PERF_SAMPLE_CGROUP, fact_bits({LW_F_CGROUP})}};
  uint32_t facts = fact_bits({LW_F_ADDR, LW_F_PERIOD, LW_F_WEIGHT, LW_F_DATA_SRC, LW_F_MEANING});
  for (const Layout& layout : contents.header.layouts) {
    for (const auto& [field, bits] : kFactsOfField) facts |= layout.has(field) ? bits : 0;
  }
  return facts;
}

}  // namespace

Result<Picker> Picker::open(const filter::Expression& filter, const Contents& contents,
                            const Events& events, Namer& namer) {
  const auto cgroup_ids = [&](const std::string& wanted) {
    std::vector<uint64_t> ids;
    for (const auto& [id, path] : contents.cgroups) {
      if (absl::StripSuffix(path, "/") == absl::StripSuffix(wanted, "/")) ids.push_back(id);
    }
    return ids;
  };
  const filter::Origin origin{
      .name = "this recording, as linewatch reads it,",
      .fields = events.fields,
      .facts = facts_of(contents),
      .field_fix = "Record with `perf mem record`, on a processor that reports it",
      .fact_fix =
          "perf record adds the CPU with --sample-cpu and the cgroup with --all-cgroups; "
          "for other terms, give the filter to perf record itself",
      .has_pods = false,
      .cgroup_ids = cgroup_ids};
  return Picker(LW_TRY(filter::compile(filter, origin)), namer);
}

bool Picker::keeps(const lw_sample& sample, const Process& process) {
  lw_task task{};
  if (compiled_.facts >> LW_F_COMM & 1) {
    const auto thread = process.threads.find(int(sample.tid));
    filter::set_comm(task, thread == process.threads.end() ? process.name : thread->second.name);
  }
  std::array<__u64, LW_FACTS> facts{};
  lw_set_facts(facts.data(), &sample, &task);
  if (compiled_.symbols.empty()) return compiled_.keeps(facts.data());

  std::optional<size_t> symbol;
  while (!(symbol = symbols_.find(process, sample.addr))) symbols_.collect(Clock::now() + 1s);
  return compiled_.keeps(facts.data(), *symbol);
}

}  // namespace lw::recording
