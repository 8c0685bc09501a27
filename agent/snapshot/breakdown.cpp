#include "snapshot/breakdown.h"

#include <algorithm>
#include <map>

#include "sys/files.h"

namespace lw {
namespace {

constexpr size_t kMaxCells = 30'000;
constexpr size_t kMaxGroups = 500;

std::string_view level_of(uint64_t sample_class) {
  if (sample_class & LW_BIT(LOADS)) return kLevelNames[lw_class_level(sample_class)];
  for (const lw_counter counter : {LW_C_STORE_L1_HIT, LW_C_STORE_L1_MISS}) {
    if (sample_class >> counter & 1) return kCounters[counter].name;
  }
  return "store";
}

std::string module_of(const CodePlace& code) {
  if (code.file) return base_name(code.file->path);
  return lw_is_kernel(code.offset) ? "[kernel]" : "";
}

struct Sum {
  snapshot::Group group;
  uint64_t loads = 0;
  uint64_t latency = 0;
};

}  // namespace

Breakdown::Breakdown(std::vector<GroupKeys> groupings) : groupings_(std::move(groupings)) {
  for (const GroupKeys& keys : groupings_) {
    by_code_ |= std::ranges::contains(keys, "function") || std::ranges::contains(keys, "module");
  }
}

void Breakdown::add(const Observation& observation, const ProcessRef& process) {
  if (!is_wanted()) return;
  const lw_sample& sample = observation.sample;
  const uint64_t sample_class = lw_classify(sample.data_src, sample.addr);
  CodePlace code = by_code_ ? process->code_at(sample.ip) : CodePlace{};
  const auto key = [&] {
    return Key{process.get(), sample.cgroup, code.file.get(), code.offset, level_of(sample_class)};
  };
  if (cells_.size() >= kMaxCells && !cells_.contains(key())) code.offset = 0;
  // Processes without end would otherwise make cells without end.
  if (cells_.size() >= 2 * kMaxCells && !cells_.contains(key())) return;
  Cell& cell = cells_[key()];
  if (!cell.process) cell = {process, std::move(code), sample.cgroup, level_of(sample_class)};
  cell.amount += {observation.samples, observation.weight};
  cell.latency += observation.latency;
  if (sample_class & LW_BIT(LOADS)) cell.loads += observation.samples;
  if (sample_class & (LW_BIT(LOCAL_HITM) | LW_BIT(REMOTE_HITM))) cell.hitm += observation.samples;
}

void Breakdown::age() {
  for (auto& [key, cell] : cells_) {
    cell.latency = cell.loads ? cell.latency / cell.loads * (cell.loads / 2) : 0;
    cell.amount = {cell.amount.samples / 2, cell.amount.weight / 2};
    cell.loads /= 2;
    cell.hitm /= 2;
  }
  absl::erase_if(cells_, [](const auto& entry) { return entry.second.amount.samples == 0; });
}

std::vector<std::pair<const Breakdown::Cell*, const Names*>> Breakdown::named(
    NameBook& names) const {
  std::vector<std::pair<const Cell*, const Names*>> cells;
  cells.reserve(cells_.size());
  for (const auto& [key, cell] : cells_) cells.emplace_back(&cell, nullptr);
  std::ranges::sort(cells, std::greater(), [](const auto& entry) {
    const Cell& cell = *entry.first;
    return std::tuple(cell.amount.weight, cell.amount.samples, cell.code.offset);
  });
  // The book has room for only so many instructions.
  for (auto& [cell, found] : cells) {
    if (cell->code.offset) found = names.find_code(cell->process, cell->code);
  }
  return cells;
}

void Breakdown::ask(NameBook& names) const {
  (void)named(names);
}

std::vector<snapshot::Grouping> Breakdown::groupings(NameBook& names,
                                                     const FindingContext& context) const {
  const auto cells = named(names);
  std::vector<snapshot::Grouping> groupings;
  for (const GroupKeys& keys : groupings_) {
    snapshot::Grouping& grouping = groupings.emplace_back(snapshot::Grouping{keys});
    const auto by = [&](std::string_view key) { return std::ranges::contains(keys, key); };
    const bool by_level = by("level") && context.fields & LW_HAS_LEVEL;
    if (keys.size() == 1 && by("level") && !by_level) continue;

    std::map<std::tuple<std::string, int, std::string, std::string, std::string, std::string>, Sum>
        sums;
    for (const auto& [cell, found] : cells) {
      const Process& process = *cell->process;
      snapshot::Group key;
      if (by("process") || by("pid")) key.process = process.name;
      if (by("pid") && process.has_visible_pid()) key.pid = process.pid;
      if (by("workload")) key.workload = context.workload(cell->cgroup, process.pid);
      if (by("function") && found) key.function = found->site.function;
      if (by("function") || by("module")) {
        key.module = found && !cell->code.file ? found->site.module : module_of(cell->code);
      }
      if (by_level) key.level = cell->level;
      Sum& sum = sums.try_emplace(
                         {key.process, key.pid, key.workload, key.function, key.module, key.level},
                         Sum{key})
                     .first->second;
      sum.group.samples += cell->amount.samples;
      if (context.total_weight > 0) sum.group.share += cell->amount.weight / context.total_weight;
      if (context.fields & LW_HAS_HITM) sum.group.hitm = sum.group.hitm.value_or(0) + cell->hitm;
      sum.loads += cell->loads;
      sum.latency += cell->latency;
    }
    for (auto& [key, sum] : sums) {
      if (sum.latency && sum.loads) sum.group.latency_cycles = sum.latency / sum.loads;
      grouping.groups.push_back(std::move(sum.group));
    }
    std::ranges::stable_sort(grouping.groups, std::greater(), [](const snapshot::Group& group) {
      return std::pair(group.share, group.samples);
    });
    grouping.groups.resize(std::min(grouping.groups.size(), kMaxGroups));
  }
  return groupings;
}

}  // namespace lw
