#include "profile/profile.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>

#include "bpf/table.h"

namespace lw {
namespace {

// A little more than the period of the timer in a run.
constexpr uint64_t kTogetherNs = 2'600'000;

constexpr uint64_t kAdmitOneIn = 8;
constexpr ptrdiff_t kLookAhead = 8;

// Whether the thread of a use has exited. All the uses of a private line are of the sampled
// process.
bool has_exited(const Line& line, size_t index, const Process& sampled) {
  const bool is_private =
      line.place.region != Region::shared && line.place.region != Region::kernel;
  const auto& threads = (is_private ? sampled : *line.uses[index].process).threads;
  const auto thread = threads.find(line.briefs[index].tid);
  return thread != threads.end() && thread->second.exited;
}

uint16_t tag_of(uint64_t ip, uint32_t tid, unsigned offset) {
  return lw_mix(lw_mix(tid, ip), offset);
}

Line::Brief brief_of(const Use& use) {
  return {.last_seen = use.last_seen,
          .tid = use.tid,
          .tag = tag_of(use.ip, use.tid, use.offset),
          .first = use.offset,
          .last = uint8_t(use.offset + std::max<int>(use.size, 1) - 1)};
}

// Whether a use of a thread that has not exited passes the test.
template <typename Test>
bool any_use(const Line& line, const Process& sampled, Test&& test) {
  for (size_t i = line.briefs.size(); i-- > 0;) {
    if (test(line.briefs[i]) && !has_exited(line, i, sampled)) return true;
  }
  return false;
}

void note_company(Line& line, size_t index, const Observation& observation) {
  Use& use = line.uses[index];
  use.last_seen = std::max(use.last_seen, observation.last_time);
  const Line::Brief own = line.briefs[index] = brief_of(use);
  // Traps are added late, when their thread's successor may have been sampled already.
  if (!line.several_threads || has_exited(line, index, *use.process)) return;
  // With & and not &&, since no branch on one of these could be predicted.
  const auto is_company = [&](const Line::Brief& other) -> bool {
    return (other.tid != own.tid) & (other.last_seen + kTogetherNs >= observation.sample.time);
  };
  const auto is_at_bytes = [&](const Line::Brief& other) -> bool {
    return is_company(other) & (other.first <= own.last) & (own.first <= other.last);
  };
  const bool at_bytes = any_use(line, *use.process, is_at_bytes);
  use.in_company += at_bytes || any_use(line, *use.process, is_company);
  use.met_at_bytes += at_bytes;
}

}  // namespace

Line* Profile::find(const LineId& id) {
  const auto found = lines_.find(id);
  return found == lines_.end() ? nullptr : &found->second;
}

// In a flood, a new line would be gone before its second sample. If few are let in, each stays
// longer, and a hot one is soon among them.
bool Profile::admits(const Observation& observation) {
  if (!flooded_) return true;
  const lw_sample& sample = observation.sample;
  if (observation.samples > 1 || lw_classify(sample.data_src, sample.addr) & LW_TRANSFERS ||
      lw_mix(sample.addr, sample.time) % kAdmitOneIn == 0) {
    return true;
  }
  evicted_ += observation.samples;
  return false;
}

std::pair<Line*, Use*> Profile::find_use(const Observation& observation,
                                         const ProcessRef& process) {
  const lw_sample& sample = observation.sample;
  const unsigned offset = sample.addr % line_size_;
  const uint64_t address = sample.addr - offset;
  const LineId id = line_id(*process, address);

  Line* line = find(id);
  if (!line) {
    if (observation.stack_slot || !admits(observation)) return {};
    line = &lines_[id];
    line->place = process->data_at(address);
  }
  const uint8_t size = std::min<unsigned>(sample.size, line_size_ - offset);
  CodePlace code = process->code_at(sample.ip);
  for (const Use& known : std::span(line->uses).subspan(line->briefs.size())) {
    line->briefs.push_back(brief_of(known));
  }
  const auto is_it = [&](const Use& known) {
    return known.ip == sample.ip && known.tid == int(sample.tid) && known.offset == offset &&
           known.size == size && known.op == observation.op && known.process == process &&
           known.code == code;
  };
  const uint16_t tag = tag_of(sample.ip, sample.tid, offset);
  auto use = line->uses.begin();
  for (const Line::Brief& brief : line->briefs) {
    if (brief.tag == tag && is_it(*use)) break;
    ++use;
  }
  if (use == line->uses.end()) {
    if (line->uses.size() >= kMaxUsesOfLine) {
      // Threads come and go on a line that stays.
      use = std::ranges::min_element(line->uses, {}, [](const Use& u) { return u.amount.samples; });
      line->briefs.erase(line->briefs.begin() + (use - line->uses.begin()));
      line->uses.erase(use);
      --uses_;
    }
    line->several_threads |= !line->uses.empty() && line->briefs[0].tid != int(sample.tid);
    use = line->uses.insert(line->uses.end(), {.process = process,
                                               .code = std::move(code),
                                               .ip = sample.ip,
                                               .address = address,
                                               .tid = int(sample.tid),
                                               .offset = uint8_t(offset),
                                               .size = size,
                                               .op = observation.op,
                                               .acquires = observation.acquires,
                                               .only_checks = observation.only_checks});
    line->briefs.emplace_back();
    ++uses_;
  }
  use->cgroup = sample.cgroup;
  if (observation.thread_pointer) use->thread_pointer = observation.thread_pointer;
  use->add_cpu(sample.cpu);
  note_company(*line, use - line->uses.begin(), observation);
  return {line, &*use};
}

void Profile::add(const Observation& observation, const ProcessRef& process) {
  if (uses_ >= max_uses_ || processes_.size() >= max_processes_) evict_coldest();
  add_to_process(process, observation.weight);
  if (!observation.sample.addr) return;

  const auto [line, use] = find_use(observation, process);
  if (!use) return;
  const uint64_t sample_class = lw_classify(observation.sample.data_src, observation.sample.addr);
  const auto previous =
      std::ranges::find(line->briefs | std::views::reverse, line->last.tid, &Line::Brief::tid);
  const size_t end = previous.base() - line->briefs.begin();
  line->add_visit(observation.sample, observation.samples, observation.last_time,
                  end > 0 && has_exited(*line, end - 1, *process));
  line->count(*use, sample_class, {observation.samples, observation.weight}, observation.latency);
}

void Profile::add_to_process(const ProcessRef& process, double weight) {
  ProcessWeight& user = processes_[process.get()];
  if (!user.process) user.process = process;
  user.weight += weight;
}

void Profile::adopt(const LineId& id, Line line) {
  uses_ += line.uses.size();
  lines_[id] = std::move(line);
}

const Use* Profile::add_trap(const Observation& trap, const ProcessRef& process) {
  Use* use = find_use(trap, process).second;
  if (use) ++use->traps;
  return use;
}

double Profile::weight_of_users(std::span<const Line* const> lines) const {
  absl::flat_hash_set<const Process*> seen;
  double weight = 0;
  for (const Line* line : lines) {
    for (const Use& use : line->uses) {
      const auto user = processes_.find(use.process.get());
      if (user != processes_.end() && seen.insert(user->first).second)
        weight += user->second.weight;
    }
  }
  return weight;
}

void Profile::evict_coldest() {
  using Rank = std::pair<uint64_t, uint64_t>;
  std::vector<std::pair<Rank, Lines::iterator>> ranked;
  ranked.reserve(lines_.size());
  for (auto it = lines_.begin(); it != lines_.end(); ++it) {
    const Line& line = it->second;
    const uint64_t worth = line.amount.samples + 3 * line.transfers + line.watch.handovers;
    ranked.emplace_back(Rank{worth, line.last.time}, it);
  }
  // Every line has a use, so no more than these can have to go.
  const size_t kept = std::min(uses_, max_uses_ * 3 / 4);
  const auto end = ranked.begin() + std::min(uses_ - kept, ranked.size());
  const auto rank_of = [](const auto& entry) { return entry.first; };
  std::ranges::nth_element(ranked, end, {}, rank_of);
  std::ranges::sort(ranked.begin(), end, {}, rank_of);
  for (auto entry = ranked.begin(); entry != end && uses_ > kept; ++entry) {
    if (end - entry > kLookAhead) __builtin_prefetch(&entry[kLookAhead].second->second.uses);
    const auto it = entry->second;
    uses_ -= it->second.uses.size();
    evicted_ += it->second.amount.samples;
    flooded_ = true;
    lines_.erase(it);
  }
  forget_unused_processes();
}

// Other views hold the same processes, so their counts of references tell nothing.
void Profile::forget_unused_processes() {
  absl::flat_hash_set<const Process*> unused;
  for (const auto& [process, user] : processes_) {
    if (process->ended) unused.insert(process);
  }
  for (const auto& [id, line] : lines_) {
    if (unused.empty()) break;
    if (id.process) {
      unused.erase(id.process);
    } else {
      for (const Use& use : line.uses) unused.erase(use.process.get());
    }
  }
  for (const Process* process : unused) processes_.erase(process);
  max_processes_ = std::max(max_uses_, 2 * processes_.size());
}

void Profile::age() {
  total_ /= 2;
  flooded_ = false;
  uses_ = 0;
  for (auto& [id, line] : lines_) {
    line.age();
    if (!line.amount.samples) line.uses.clear();
    uses_ += line.uses.size();
  }
  absl::erase_if(lines_, [](const auto& entry) { return entry.second.uses.empty(); });
  for (auto& [key, user] : processes_) user.weight /= 2;
  forget_unused_processes();
}

}  // namespace lw
