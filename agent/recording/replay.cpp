#include "recording/replay.h"

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "process/cgroups.h"
#include "process/lineage.h"
#include "profile/observation.h"

namespace lw::recording {
namespace {

constexpr size_t kBatch = 64;

template <size_t kCount>
using Words = std::array<uint64_t, kCount>;

uint64_t word(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// What is known of a process's addresses until they next change.
struct Memo {
  struct Range {
    uint64_t start = 0;
    uint64_t size = 0;
    uint64_t shift = 0;  // from an address to that of its line's id
    uint32_t area = 0;
    uint32_t space = 0;
  };

  ProcessRef process;
  uint64_t version = 0;  // no two memos have the same
  std::array<Range, 8> ranges;
  size_t oldest = 0;
};

struct TaskState {
  uint64_t epoch = 0;  // it holds until the next change
  Memo* memo = nullptr;
  uint32_t actor = 0;
  uint32_t thread = 0;
  bool selected = false;
};

struct ActState {
  uint64_t ip = 0;
  uint64_t data_src = LW_SRC_OP_NA;
  uint64_t period = 0;
  uint64_t version = 0;  // of the memo for which `deed` holds
  uint32_t deed = 0;
  uint32_t row = 0;
  uint32_t latency_mask = 0;
  bool has_line = false;
  bool transfers = false;
  bool modifies = false;
};

// A sample on its way to its line.
struct Visit {
  Replayed::LineKey key;
  uint64_t hash;
  double weight;
  Sample* sample;
  const ActState* act;
  const Task* task;
  uint32_t area;
};

class Replayer {
 public:
  Replayer(Contents& contents, const Events& events, const Selection& selection, unsigned line_size,
           Onlookers onlookers)
      : contents_(contents),
        selection_(selection),
        onlookers_(onlookers),
        lineage_(selection.pids),
        tasks_(contents.tasks.size()),
        acts_(contents.acts.size()) {
    out_.means = means_of(events.fields, events.ops & selection.filter.ops);
    out_.by_latency = events.fields & LW_HAS_LATENCY && selection.filter.ops & LW_OP_LOAD;
    out_.line_size = line_size;
    for (size_t i = 0; i < acts_.size(); ++i) prepare_act(i, events);
    // A thread's id stands for its process.
    for (const auto& [task, nothing] : contents.tasks) {
      if (std::ranges::contains(selection.pids, int(task.tid))) lineage_.add(int(task.pid));
    }
  }

  Result<Replayed> run() && {
    const Log::Visitor visit = [&](std::span<Sample> samples) {
      for (size_t at = 0; at < samples.size(); at += kBatch) {
        take(samples.subspan(at, std::min(kBatch, samples.size() - at)));
      }
    };
    contents_.log.rewind(!out_.means.transfers);
    for (const Change& recorded : contents_.changes) {
      const std::optional<TaskChange> change = parse_change(contents_.bytes_of(recorded));
      if (!change) continue;
      contents_.log.take_before(recorded.time, visit);
      if (!out_.tracker.replay(*change)) {
        return Error{"the recording's processes have too many mappings at once",
                     "Record fewer processes"};
      }
      lineage_.follow({&*change, 1});
      if (change->kind != TaskChange::rename) memos_.erase(change->pid);
      ++epoch_;
    }
    contents_.log.take_before(UINT64_MAX, visit);
    out_.sites = sites_.size();
    return std::move(out_);
  }

 private:
  void prepare_act(size_t index, const Events& events) {
    const Act& act = contents_.acts[index].key;
    const auto [data_src, event] = events.acts[index];
    if (event == Events::kNotOfMemory) return;
    const uint64_t sample_class = lw_classify(data_src, act.has_address);
    const bool has_latency = events.events[event].fields & LW_HAS_LATENCY && data_src & LW_SRC_LOAD;
    acts_[index] = {.ip = act.ip,
                    .data_src = data_src,
                    .period = uint64_t{act.period} << 32,
                    .row = out_.rows.add({sample_class, event}),
                    .latency_mask = has_latency ? UINT32_MAX : 0,
                    .has_line = act.has_address && lw_op_of(data_src),
                    .transfers = (sample_class & LW_TRANSFERS) != 0,
                    .modifies = sampled_op(data_src) & LW_OP_STORE ||
                                sample_class & (LW_BIT(LOCAL_HITM) | LW_BIT(REMOTE_HITM))};
    out_.rows[acts_[index].row].value.key = sample_class;
  }

  [[nodiscard]] bool selects(const Task& task) const {
    if (!selection_.pids.empty() && !lineage_.contains(int(task.pid))) return false;
    if (selection_.cpus && !std::ranges::binary_search(*selection_.cpus, int(task.cpu))) {
      return false;
    }
    if (!selection_.cgroup) return true;
    const auto path = contents_.cgroups.find(task.cgroup);
    return path != contents_.cgroups.end() && is_within(path->second, *selection_.cgroup);
  }

  [[gnu::noinline]] void refresh(const Task& task, TaskState& state) {
    state.epoch = epoch_;
    state.selected = selects(task);
    if (!state.selected) return;
    const ProcessRef& process = out_.tracker.at(int(task.pid), 0);
    Memo& memo = *(state.memo = &memos_[int(task.pid)]);
    if (memo.process != process) memo = {process, ++versions_};
    state.thread = threads_.add({word(process.get()), task.tid, task.cgroup});
    if (state.thread == out_.threads.size()) {
      out_.threads.push_back({process, int(task.tid), task.cgroup});
    }
    state.actor = actors_.add({state.thread, task.cpu});
    if (state.actor == out_.actors.size()) {
      out_.actors.push_back({state.thread, out_.cpus.add(task.cpu)});
    }
  }

  [[gnu::noinline]] void locate_code(uint32_t index, ActState& act, const Memo& memo) {
    CodePlace code = memo.process->code_at(act.ip);
    const uint32_t site = sites_.add({word(code.file.get()), code.offset});
    act.version = memo.version;
    act.deed = deeds_.add(uint64_t{index} << 32 | site);
    if (act.deed < out_.deeds.size()) return;
    out_.deeds.push_back({std::move(code), act.ip, out_.rows[act.row].key.sample_class, act.period,
                          site, sampled_op(act.data_src)});
  }

  [[gnu::noinline]] const Memo::Range& locate_data(uint64_t address, Memo& memo) {
    constexpr uint64_t kKernel = 1ULL << 63;
    const Process& process = *memo.process;
    auto [start, end] = std::pair<uint64_t, uint64_t>(kKernel, 0);
    if (!lw_is_kernel(address)) {
      std::tie(start, end) = process.space->extent(address);
      end = std::min(end, kKernel);
    }
    const Mapping* mapping = process.space->find(address);
    Replayed::Area area{process.data_at(address), line_id(process, address),
                        mapping ? mapping->file : nullptr};
    area.place.offset -= address;
    area.id.start -= address;
    area.space = spaces_.add({word(area.id.process), word(area.id.file)});
    Memo::Range& range = memo.ranges[memo.oldest++ % memo.ranges.size()];
    range = {start, end - start, area.id.start,
             areas_.add({uint64_t{area.space} << 8 | uint8_t(area.place.region),
                         word(area.place.file.get()), area.place.offset, area.id.start}),
             area.space};
    if (range.area == out_.areas.size()) out_.areas.push_back(std::move(area));
    return range;
  }

  const Memo::Range& range_of(uint64_t address, Memo& memo) {
    for (const Memo::Range& range : memo.ranges) {
      if (address - range.start < range.size) return range;
    }
    return locate_data(address, memo);
  }

  void take(std::span<Sample> samples) {
    std::array<Visit, kBatch> visits;
    size_t count = 0;
    for (Sample& sample : samples) {
      if (admit(sample, visits[count])) {
        out_.lines.prefetch_slot(visits[count++].hash);
      } else {
        sample.place = {Sample::kNoLine, 0};
      }
    }
    for (size_t i = 0; i < count; ++i) out_.lines.prefetch_entry(visits[i].hash);
    for (size_t i = 0; i < count; ++i) add_to_line(visits[i]);
  }

  [[gnu::noinline]] bool passes_onlookers(lw_sample whole, const Sample& sample, const Task& task,
                                          const ProcessRef& process) const {
    whole.time = sample.time;
    whole.addr = sample.address;
    whole.cgroup = task.cgroup;
    whole.pid = task.pid;
    whole.tid = task.tid;
    whole.cpu = task.cpu;
    if (onlookers_.picker && !onlookers_.picker->keeps(whole, *process)) return false;
    if (onlookers_.breakdown) {
      onlookers_.breakdown->add({.sample = whole,
                                 .latency = whole.latency,
                                 .weight = out_.weight_of(whole.latency, whole.period)},
                                process);
    }
    return true;
  }

  // Filters and counts the sample. Returns whether it goes on to a line.
  bool admit(Sample& sample, Visit& visit) {
    ActState& act = acts_[sample.what];
    const Task& task = contents_.tasks[sample.who].key;
    TaskState& state = tasks_[sample.who];
    if (state.epoch != epoch_) refresh(task, state);
    const lw_sample whole{.ip = act.ip,
                          .data_src = act.data_src,
                          .period = act.period | sample.period,
                          .latency = sample.latency &= act.latency_mask};
    const bool is_watched = onlookers_.picker || onlookers_.breakdown;
    if (!state.selected || !lw_keeps(&selection_.filter, &whole) ||
        (is_watched && !passes_onlookers(whole, sample, task, state.memo->process))) {
      ++out_.filtered;
      return false;
    }
    const double weight = out_.weight_of(whole.latency, whole.period);
    lw_add_to_row(&out_.rows[act.row].value, &whole);
    out_.threads[state.thread].weight += weight;
    if (!act.has_line) return false;

    if (act.version != state.memo->version) locate_code(sample.what, act, *state.memo);
    const uint64_t start = sample.address & -uint64_t{out_.line_size};
    const Memo::Range& range = range_of(start, *state.memo);
    const Replayed::LineKey key{range.space, start + range.shift};
    visit = {key, out_.lines.hash(key), weight, &sample, &act, &task, range.area};
    sample.what = act.deed;
    sample.who = state.actor;
    return true;
  }

  void add_to_line(const Visit& visit) {
    const uint32_t number = out_.lines.add(visit.key, visit.hash);
    Replayed::LineSum& line = out_.lines[number].value;
    line.several_threads |= (line.samples != 0) & (line.tid != visit.task->tid);
    line.tid = visit.task->tid;
    line.weight += visit.weight;
    line.samples += 1;
    line.transfers += visit.act->transfers;
    line.modified |= visit.act->modifies;
    if (!out_.means.transfers) {
      const uint64_t time = visit.sample->time;
      out_.turns.resize(out_.lines.size());
      out_.turns[number].add_visit(
          {.time = time, .tid = line.tid, .cpu = uint16_t(visit.task->cpu)}, 1, time);
    }
    visit.sample->place = {number, visit.area};
  }

  Contents& contents_;
  const Selection& selection_;
  Onlookers onlookers_;
  Lineage lineage_;
  Replayed out_;
  std::vector<TaskState> tasks_;
  std::vector<ActState> acts_;
  absl::node_hash_map<int, Memo> memos_;
  uint64_t epoch_ = 1;
  uint64_t versions_ = 0;

  // What `out_` has, by what tells them apart.
  Index<uint64_t> deeds_;
  Index<Words<2>> sites_;
  Index<Words<3>> threads_;
  Index<Words<2>> actors_;
  Index<Words<2>> spaces_;
  Index<Words<4>> areas_;
};

}  // namespace

Result<Replayed> replay(Contents& contents, const Events& events, const Selection& selection,
                        unsigned line_size, Onlookers onlookers) {
  return Replayer(contents, events, selection, line_size, onlookers).run();
}

}  // namespace lw::recording
