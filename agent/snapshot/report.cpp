#include "snapshot/report.h"

#include <fmt/core.h>

#include <algorithm>

namespace lw {
namespace {

using snapshot::kMaxFindings;

// The order in which perf c2c leaves lines with equal counts.
auto place_in_perf(const Problem& problem) {
  const Line& line = *problem.instances[0].contention.line;
  const File* file = line.place.file.get();
  return std::tuple(line.place.region != Region::kernel, file ? file->device : 0,
                    file ? file->inode : 0, file ? 0 : line.uses[0].process->pid,
                    line.place.offset);
}

}  // namespace

bool wait_for_names(const NameBook::Answers& answers, const std::function<bool()>& interrupted) {
  const Time limit = Clock::now() + kLongestNaming;
  Time next{};
  for (const auto& answer : answers) {
    for (; answer.wait_until(next) != std::future_status::ready; next = Clock::now() + 50ms) {
      if (Clock::now() >= limit || (interrupted && interrupted())) return false;
    }
  }
  return true;
}

bool add_findings(const ReportParts& parts, snapshot::Snapshot& snapshot) {
  Means means = parts.means;
  means.show_all = snapshot.show_all = parts.view.show_all;
  std::vector<Contention> contended = assess(parts.profile, means).contended;
  // The book has room for only so many, so the costliest ask first.
  sort_by_cost(contended);
  const NameBook::Answers missing = parts.names.missed_by([&] {
    for (const Contention& contention : contended) {
      for (const Use& use : contention.line->uses) parts.names.find(*contention.line, use);
    }
    parts.breakdown.ask(parts.names);
  });
  const bool named = wait_for_names(missing, parts.interrupted);
  snapshot.groupings = parts.breakdown.groupings(parts.names, parts.context);

  std::vector<Problem> problems =
      means.show_all ? list_lines(contended, parts.names)
                     : find_problems(parts.profile, contended, parts.names, SIZE_MAX);
  if (means.show_all && parts.view.sort != "share") {
    std::ranges::stable_sort(problems, {}, place_in_perf);
  }
  for (const Problem& problem : problems) {
    snapshot.findings.push_back(describe(problem, parts.context));
    add_hints(problem, snapshot.notes);
  }
  sort_findings(snapshot, parts.view.sort);
  if (!means.show_all && snapshot.findings.size() > kMaxFindings) {
    snapshot.notes.push_back(fmt::format("The last {} findings are left out. --show-all has them.",
                                         snapshot.findings.size() - kMaxFindings));
    snapshot.findings.resize(kMaxFindings);
  }
  return named;
}

}  // namespace lw
