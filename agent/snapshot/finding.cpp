#include "snapshot/finding.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "snapshot/fix.h"
#include "sys/files.h"

namespace lw {
namespace {

constexpr size_t kMaxAccesses = 256;

template <typename T>
void add_sorted(std::vector<T>& values, const T& value) {
  const auto place = std::ranges::lower_bound(values, value);
  if (place == values.end() || *place != value) values.insert(place, value);
}

// An access in the making.
struct Row {
  snapshot::Access access;
  CodePlace code;
  uint64_t latency = 0;
  uint64_t loads = 0;
};

// Whether two uses are the same act of the program: one instruction, or one line of source that
// the compiler has repeated.
bool is_same_act(const Row& row, const Use& use, const Names* names) {
  const snapshot::Access& access = row.access;
  if (access.op != use.op || access.size.value_or(0) != use.size) return false;
  return row.code == use.code || (names && names->site.line && names->site == access.site);
}

// The costliest instance lays out the rows. Other objects may sit at other offsets in their lines.
Row* row_for(std::vector<Row>& rows, const Use& use, const Names* names, bool lays_out) {
  Row* elsewhere = nullptr;
  for (Row& row : rows) {
    if (!is_same_act(row, use, names)) continue;
    if (row.access.offset == use.offset) return &row;
    if (!elsewhere) elsewhere = &row;
  }
  if (elsewhere && !lays_out) return elsewhere;
  if (rows.size() == kMaxAccesses) return elsewhere;
  Row& row = rows.emplace_back(Row{{.offset = use.offset, .op = use.op}, use.code});
  if (use.size) row.access.size = use.size;
  if (names) {
    row.access.site = names->site;
    row.access.data = names->data.text;
  }
  if (use.code.file && row.access.site.module.empty()) {
    row.access.site.module = base_name(use.code.file->path);
  }
  return &row;
}

void add_use(Row& row, const Use& use, const FindingContext& context) {
  snapshot::Access& access = row.access;
  access.samples += use.amount.samples;
  access.traps += use.traps;
  row.latency += use.latency;
  row.loads += use.loads;
  if (context.fields & LW_HAS_HITM && use.op & LW_OP_LOAD) {
    access.local_hitm = access.local_hitm.value_or(0) + use.local_hitm;
    access.remote_hitm = access.remote_hitm.value_or(0) + use.remote_hitm;
  }
  if (use.process->has_visible_pid()) add_sorted(access.pids, use.process->pid);
  if (!access.threads.contains(use.tid)) {
    access.threads[use.tid] = context.thread_name(*use.process, use.tid);
  }
  for (const size_t cpu : use.cpus) {
    add_sorted(access.cpus, int(cpu));
    if (cpu < context.nodes.size() && context.nodes[cpu] >= 0) {
      add_sorted(access.nodes, context.nodes[cpu]);
    }
  }
}

std::vector<snapshot::Access> accesses_of(const Problem& problem, const FindingContext& context) {
  std::vector<Row> rows;
  for (const Instance& instance : problem.instances) {
    const std::vector<Use>& uses = instance.contention.line->uses;
    for (size_t i = 0; i < uses.size(); ++i) {
      Row* row = row_for(rows, uses[i], instance.names[i], &instance == problem.instances.data());
      if (!row) continue;
      add_use(*row, uses[i], context);
      // Only the few lines that were watched have stacks.
      if (instance.names[i] && row->access.callers.empty()) {
        row->access.callers = instance.names[i]->callers;
      }
    }
  }
  std::vector<snapshot::Access> accesses;
  for (Row& row : rows) {
    if (row.latency && row.loads) row.access.latency_cycles = row.latency / row.loads;
    accesses.push_back(std::move(row.access));
  }
  std::ranges::stable_sort(accesses, {}, [](const snapshot::Access& access) {
    return std::pair(access.offset, ~access.samples);
  });
  return accesses;
}

snapshot::Object object_of(const Instance& instance) {
  const DataPlace& place = instance.contention.line->place;
  std::vector<std::string> variables;
  std::vector<std::string> types;
  snapshot::Object object;
  bool is_tls = false;
  for (const Names* names : instance.names) {
    if (!names) continue;
    const DataName& data = names->data;
    if (!data.variable.empty()) add_sorted(variables, data.variable);
    if (!data.type.empty()) add_sorted(types, data.type);
    is_tls |= data.thread_local_storage;
    if (object.file.empty()) object = {.file = data.file, .line = data.line};
  }
  object.name = absl::StrJoin(variables.empty() ? types : variables, ", ");
  if (object.name.empty() && place.file) object.name = base_name(place.file->path);

  switch (place.region) {
    case Region::image:
      // What follows a file's data may be its bss or somebody's heap.
      object.region = variables.empty() && !types.empty() ? "heap" : "global";
      break;
    case Region::heap:
      object.region = "heap";
      break;
    case Region::stack:
      object.region = "stack";
      break;
    case Region::shared:
      object.region = "shared memory";
      break;
    case Region::kernel:
      object.region = "kernel";
      break;
    case Region::unknown:
      break;
  }
  if (is_tls) object.region = "thread-local";
  return object;
}

void add_counts(const Problem& problem, const FindingContext& context, snapshot::Finding& finding) {
  std::map<lw_level, uint64_t> cycles;
  for (const auto& [contention, names] : problem.instances) {
    for (const Line::ClassCount& count : contention.line->classes) {
      finding.counts.add_class(count.sample_class, count.samples);
      if (!(context.fields & LW_HAS_LEVEL) || !(count.sample_class & LW_BIT(LOADS))) continue;
      const auto level = lw_level(lw_class_level(count.sample_class));
      finding.levels[level].samples += count.samples;
      cycles[level] += count.latency;
    }
    snapshot::Evidence& evidence = finding.evidence;
    if (contention.basis > evidence.basis) evidence = {.basis = contention.basis};
    if (contention.basis < evidence.basis) continue;
    evidence.handovers += contention.handovers;
    evidence.bursts += contention.line->watch.bursts;
    evidence.traps += contention.line->watch.traps;
  }
  for (auto& [level, share] : finding.levels) {
    if (cycles[level] && share.samples) share.latency_cycles = cycles[level] / share.samples;
  }
}

}  // namespace

snapshot::Finding describe(const Problem& problem, const FindingContext& context) {
  const Instance& costliest = problem.instances[0];
  const Use& busiest = *std::ranges::max_element(costliest.contention.line->uses, {},
                                                 [](const Use& use) { return use.amount.samples; });
  snapshot::Finding finding{
      .address = busiest.address,
      .instances = 0,
      .verdict = problem.verdict,
      .share = context.total_weight > 0 ? std::min(problem.weight / context.total_weight, 1.0) : 0,
      .object = object_of(costliest),
      .accesses = accesses_of(problem, context),
      .fix = suggest_fix(costliest, problem.verdict, context.line_size)};
  add_counts(problem, context, finding);
  const Use* last = nullptr;
  for (const Instance& instance : problem.instances) {
    finding.instances += instance.contention.line->instances;
    for (const Use& use : instance.contention.line->uses) {
      if (last && last->process == use.process && last->cgroup == use.cgroup) continue;
      last = &use;
      add_sorted(finding.workloads, context.workload(use.cgroup, use.process->pid));
      add_sorted(finding.cgroups, context.cgroup_path(use.cgroup, use.process->pid));
      add_sorted(finding.processes, use.process->name);
    }
  }
  std::erase(finding.workloads, "");
  std::erase(finding.cgroups, "");
  std::erase(finding.processes, "");
  return finding;
}

void add_hints(const Problem& problem, std::vector<std::string>& notes) {
  constexpr size_t kMaxNotes = 12;
  for (const Names* names : problem.instances[0].names) {
    for (const std::string& hint : names ? names->hints : std::vector<std::string>()) {
      if (notes.size() < kMaxNotes && std::ranges::find(notes, hint) == notes.end()) {
        notes.push_back(hint);
      }
    }
  }
}

}  // namespace lw
