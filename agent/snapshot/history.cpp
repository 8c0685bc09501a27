#include "snapshot/history.h"

#include <absl/strings/str_join.h>

#include <algorithm>

namespace lw {
namespace {

// Together these hold the history to about 3 MB.
constexpr size_t kFindingsOfMinute = 20;
constexpr size_t kAccesses = 16;
constexpr size_t kThreads = 8;
constexpr size_t kCallers = 4;
constexpr size_t kProcesses = 64;

// What stays the same while a finding's costliest line, threads and samples change.
std::string identity_of(const snapshot::Finding& finding) {
  std::set<std::string> marks;
  for (const snapshot::Access& access : finding.accesses) {
    if (!access.data.empty()) marks.insert(without_indexes(access.data));
  }
  if (marks.empty()) {
    const auto busiest = std::ranges::max_element(finding.accesses, {}, &snapshot::Access::samples);
    if (busiest != finding.accesses.end()) marks.insert(busiest->site.function);
  }
  return absl::StrJoin(finding.workloads, "\n") + '\0' + absl::StrJoin(finding.processes, "\n") +
         '\0' + absl::StrJoin(marks, "\n");
}

void trim(snapshot::Finding& finding) {
  std::vector<snapshot::Access>& accesses = finding.accesses;
  if (accesses.size() > kAccesses) {
    std::ranges::stable_sort(accesses, std::greater(), [](const snapshot::Access& access) {
      return access.samples + access.traps;
    });
    accesses.resize(kAccesses);
    accesses.shrink_to_fit();
    std::ranges::stable_sort(accesses, {}, &snapshot::Access::offset);
  }
  for (snapshot::Access& access : accesses) {
    access.callers.resize(std::min(access.callers.size(), kCallers));
    for (; access.threads.size() > kThreads; ++access.unlisted_threads) {
      access.threads.erase(std::prev(access.threads.end()));
    }
  }
}

}  // namespace

void History::add(const std::vector<Problem>& problems, const FindingContext& context, Time now) {
  const Time before = std::exchange(added_, now);
  size_t room = kFindingsOfMinute;
  for (const Problem& problem : problems) {
    Time sampled{};
    for (const Instance& instance : problem.instances) {
      sampled =
          std::max(sampled, Time(std::chrono::nanoseconds(instance.contention.line->last.time)));
    }
    // Without its names it would pass for another finding.
    const bool named = !std::ranges::contains(problem.instances[0].names, nullptr);
    if (sampled + 1s < before || !(named || sampled + 1s < now)) continue;
    add(describe(problem, context), sampled, now);
    if (--room == 0) break;
  }
}

void History::add(snapshot::Finding finding, Time sampled, Time now) {
  while (!minutes_.empty() && minutes_.front().start + 1min + kLength < now) minutes_.pop_front();
  if (minutes_.empty() || minutes_.back().start + 1min <= now) minutes_.push_back({now});
  std::map<std::string, Entry>& entries = minutes_.back().entries;
  const auto [place, fresh] = entries.try_emplace(identity_of(finding));
  Entry& entry = place->second;
  if (fresh) entry.first = sampled;
  entry.last = sampled;
  for (const snapshot::Access& access : finding.accesses) {
    for (const int pid : access.pids) {
      if (entry.pids.size() < kProcesses) entry.pids.insert(pid);
    }
  }
  if (finding.share >= entry.peak.share) trim(entry.peak = std::move(finding));
  if (entries.size() > kFindingsOfMinute) {
    entries.erase(
        std::ranges::min_element(entries, {}, [](auto& one) { return one.second.peak.share; }));
  }
}

std::vector<snapshot::Finding> History::since(Duration ago, Time now,
                                              std::span<const int> pids) const {
  std::map<std::string, Entry> merged;
  for (const Minute& minute : minutes_) {
    for (const auto& [identity, entry] : minute.entries) {
      const bool selected =
          pids.empty() || std::ranges::find_first_of(pids, entry.pids) != pids.end();
      if (!selected || entry.last + ago < now) continue;
      Entry& sum = merged.try_emplace(identity, entry).first->second;
      sum.last = entry.last;
      if (entry.peak.share > sum.peak.share) sum.peak = entry.peak;
    }
  }
  const auto age = [&](Time time) { return uint64_t(std::max(now - time, Duration{}) / 1s); };
  std::vector<snapshot::Finding> findings;
  findings.reserve(merged.size());
  for (auto& [identity, entry] : merged) {
    findings.emplace_back(std::move(entry.peak)).seen = {age(entry.first), age(entry.last)};
  }
  std::ranges::stable_sort(findings, std::greater(), &snapshot::Finding::share);
  return findings;
}

}  // namespace lw
