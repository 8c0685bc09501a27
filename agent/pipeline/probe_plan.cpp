#include "pipeline/probe_plan.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace lw {
namespace {

constexpr size_t kMaxKnownThreads = 12;
constexpr size_t kMaxOtherThreads = 12;
constexpr size_t kMaxProcesses = 32;
// Of a process with more threads than fit, so many are looked at for the running ones.
constexpr size_t kMaxInspected = 48;

struct ThreadState {
  bool running = false;
  int cpu = -1;
};

ThreadState state_of(const Roots& roots, const Candidate& thread) {
  constexpr size_t kProcessorField = 36;  // counted from the state, which follows the name
  const std::string stat =
      read_value(fmt::format("{}/{}/task/{}/stat", roots.proc, thread.process->pid, thread.tid))
          .value_or("");
  const std::vector<std::string> fields =
      absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ', absl::SkipEmpty());
  ThreadState state;
  if (fields.size() > kProcessorField && absl::SimpleAtoi(fields[kProcessorField], &state.cpu)) {
    state.running = fields[0] == "R";
  }
  return state;
}

template <typename T>
void keep_some(std::vector<T>& items, size_t count, unsigned round) {
  if (items.size() <= count) return;
  std::ranges::rotate(items, items.begin() + round * count % items.size());
  items.resize(count);
}

std::vector<std::pair<ProcessRef, uint64_t>> processes_of(const Line& line, const Tracker& tracker,
                                                          unsigned round) {
  std::vector<std::pair<ProcessRef, uint64_t>> processes;
  if (line.place.region == Region::shared) {
    processes = tracker.sharers(line.place);
    keep_some(processes, kMaxProcesses, round);
  } else if (!line.uses.empty()) {
    processes.emplace_back(line.uses[0].process, line.uses[0].address);
  }
  std::erase_if(processes, [&](const auto& entry) { return !tracker.is_current(*entry.first); });
  return processes;
}

}  // namespace

std::vector<Candidate> candidates_for(const Line& line, const Tracker& tracker,
                                      const Options& options, unsigned round) {
  absl::flat_hash_map<int, uint64_t> sightings;
  for (const Use& use : line.uses) sightings[use.tid] += use.amount.samples + use.traps;

  std::vector<Candidate> known;
  std::vector<Candidate> others;
  for (const auto& [process, address] : processes_of(line, tracker, round)) {
    for (const int tid :
         list_numbers(fmt::format("{}/{}/task", options.roots.proc, process->pid))) {
      (sightings.contains(tid) ? known : others).push_back({process, tid, address});
    }
  }
  const bool limits_cpus =
      !options.selection.cpus.empty() || !system_cpus(options.roots, "nohz_full").empty();
  const CpuList allowed = limits_cpus ? allowed_cpus(options.roots, options.selection) : CpuList{};
  const auto narrow = [&](std::vector<Candidate>& threads, size_t count) {
    if (threads.size() <= count && !limits_cpus) return;
    keep_some(threads, kMaxInspected, round);
    std::vector<Candidate> running;
    std::vector<Candidate> waiting;
    for (const Candidate& thread : threads) {
      const ThreadState state = state_of(options.roots, thread);
      if (limits_cpus && !std::ranges::binary_search(allowed, state.cpu)) continue;
      (state.running ? running : waiting).push_back(thread);
    }
    keep_some(running, count, round);
    keep_some(waiting, count - running.size(), round);
    threads = std::move(waiting);
    threads.insert(threads.end(), running.begin(), running.end());
  };
  narrow(known, kMaxKnownThreads);
  narrow(others, kMaxOtherThreads);
  others.insert(others.end(), known.begin(), known.end());
  return others;
}

bool any_traced(const std::vector<Candidate>& candidates, const Roots& roots) {
  absl::flat_hash_set<int> seen;
  return std::ranges::any_of(candidates, [&](const Candidate& thread) {
    if (!seen.insert(thread.process->pid).second) return false;
    const auto status = read_value(fmt::format("{}/{}/status", roots.proc, thread.process->pid));
    return keyed_value(status.value_or(""), "TracerPid").value_or("0") != "0";
  });
}

std::vector<WatchedThread> plan_survey(const std::vector<Candidate>& candidates, unsigned offset,
                                       bool writes_only) {
  std::vector<WatchedThread> threads;
  for (const Candidate& candidate : candidates) {
    WatchedThread& thread = threads.emplace_back(WatchedThread{candidate.tid});
    for (size_t i = 0; i < kWatchpointsPerThread; ++i) {
      thread.watchpoints.push_back({candidate.address + offset + 8 * i, writes_only});
    }
  }
  return threads;
}

std::vector<WatchedThread> plan_confirmation(const std::vector<Candidate>& candidates,
                                             const Line& line, bool hurry_writers) {
  std::vector<WatchedThread> threads;
  bool any_writer = false;
  for (const Candidate& candidate : candidates) {
    struct Word {
      bool written = false;
      uint64_t sightings = 0;
      unsigned offset = 0;
    };
    std::map<unsigned, Word> by_offset;
    for (const Use& use : line.uses) {
      if (use.tid != candidate.tid) continue;
      Word& word = by_offset[use.offset & ~7U];
      word = {word.written || use.writes(), word.sightings + use.amount.samples + use.traps,
              use.offset & ~7U};
    }
    std::vector<Word> words;
    words.reserve(by_offset.size());
    for (const auto& [offset, word] : by_offset) words.push_back(word);
    if (words.empty()) continue;
    std::ranges::sort(words, std::greater(),
                      [](const Word& w) { return std::pair(w.written, w.sightings); });

    const bool hurried = hurry_writers && words[0].written;
    any_writer |= words[0].written;
    WatchedThread& thread = threads.emplace_back(WatchedThread{candidate.tid});
    for (const Word& word : words) {
      if (thread.watchpoints.size() == kWatchpointsPerThread || (hurried && !word.written)) break;
      thread.watchpoints.push_back({candidate.address + word.offset, hurried});
    }
  }
  if (threads.size() < 2 || !any_writer) threads.clear();
  return threads;
}

}  // namespace lw
