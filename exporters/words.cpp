#include "exporters/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "exporters/columns.h"
#include "exporters/schema.h"
#include "sys/files.h"

namespace lw::words {
namespace {

using snapshot::Access;
using snapshot::Finding;

constexpr size_t kNameColumns = 80;  // of a name inside a sentence
constexpr size_t kMaxChains = 4;
constexpr size_t kMaxCallers = 4;

std::string file_and_line(std::string_view path, unsigned line) {
  const std::string file = shorten(base_name(path), kNameColumns);
  return line && !file.empty() ? fmt::format("{}:{}", file, line) : file;
}

void add(std::optional<uint64_t>& sum, std::optional<uint64_t> value) {
  if (value) sum = sum.value_or(0) + *value;
}

void merge(Access& row, const Access& access) {
  if (row.latency_cycles && access.latency_cycles && row.samples + access.samples) {
    row.latency_cycles =
        (*row.latency_cycles * row.samples + *access.latency_cycles * access.samples) /
        (row.samples + access.samples);
  }
  if (!row.latency_cycles) row.latency_cycles = access.latency_cycles;
  row.samples += access.samples;
  row.traps += access.traps;
  add(row.local_hitm, access.local_hitm);
  add(row.remote_hitm, access.remote_hitm);
  row.threads.insert(access.threads.begin(), access.threads.end());
  row.unlisted_threads = std::max(row.unlisted_threads, access.unlisted_threads);
  if (row.callers.empty()) row.callers = access.callers;
}

std::string call_chain(const Access& access) {
  const auto name = [](const Frame& frame) {
    return frame.function.empty() ? "?" : shorten(frame.function, kNameColumns / 2);
  };
  std::string chain = name(access.site);
  for (size_t i = 0; i < std::min(access.callers.size(), kMaxCallers); ++i) {
    chain += " <- " + name(access.callers[i]);
    const std::string where = place(access.callers[i]);
    if (!where.empty()) chain += fmt::format(" ({})", shorten(where, kNameColumns / 2));
  }
  return access.callers.size() > kMaxCallers ? chain + " <- ..." : chain;
}

std::string span_of(uint64_t seconds) {
  return seconds < 60 ? fmt::format("{} s", seconds)
                      : fmt::format("{} min {} s", seconds / 60, seconds % 60);
}

std::string owners(const Finding& finding) {
  std::vector<std::string> parts;
  if (finding.instances > 1) parts.push_back(count(finding.instances, "line") + " like this");
  if (finding.address) {
    parts.push_back(
        fmt::format("{} {:#x}", parts.empty() ? "line" : "the costliest at", finding.address));
  }
  if (!finding.processes.empty()) parts.push_back("process " + list(finding.processes, 3));
  if (!finding.workloads.empty()) parts.push_back("workload " + list(finding.workloads, 3));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string evidence(const Finding& finding, uint64_t measured) {
  const snapshot::Evidence& seen = finding.evidence;
  std::vector<std::string> parts;
  if (finding.counts[LW_C_SAMPLES]) parts.push_back(count(finding.counts[LW_C_SAMPLES], "sample"));
  for (const auto& [counter, name] : {std::pair{LW_C_LOCAL_HITM, "local HITM"},
                                      {LW_C_REMOTE_HITM, "remote HITM"},
                                      {LW_C_LOCAL_PEER, "local peer hit"},
                                      {LW_C_REMOTE_PEER, "remote peer hit"}}) {
    if ((measured >> counter & 1) && finding.counts[counter]) {
      parts.push_back(count(finding.counts[counter], name));
    }
  }
  const std::string changes = count(seen.handovers, "time");
  if (seen.basis == Basis::watchpoints) {
    parts.push_back(fmt::format("watchpoints saw it change CPU {} in {} ({})", changes,
                                count(seen.traps, "trap"), count(seen.bursts, "burst")));
  } else if (seen.basis == Basis::samples && seen.handovers) {
    parts.push_back(fmt::format("they change CPU {}; no HITM or watchpoint confirms it", changes));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace

std::string number(uint64_t value) {
  return fmt::format("{}", fmt::group_digits(value));
}

std::string count(uint64_t value, std::string_view noun) {
  const char* plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", number(value), noun, value == 1 ? "" : plural);
}

std::string percent(double fraction) {
  if (fraction > 0 && fraction < 0.001) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * fraction, fraction > 0 && fraction < 0.0995 ? 1 : 0);
}

std::string spaced(std::string_view name) {
  std::string text(name);
  std::ranges::replace(text, '_', ' ');
  return text;
}

std::string share(double fraction, snapshot::ShareOf unit) {
  static constexpr std::array kUnits = {"CPU time", "load latency", "samples"};
  return fmt::format("{} of {}", percent(fraction), kUnits[static_cast<size_t>(unit)]);
}

std::string share(std::span<const Finding> findings, snapshot::ShareOf unit) {
  double sum = 0;
  for (const Finding& finding : findings) sum += finding.share;
  return share(sum, unit);
}

std::string list(std::span<const std::string> items, size_t most) {
  std::string text;
  for (const std::string& item : items.first(std::min(items.size(), most))) {
    text += (text.empty() ? "" : ", ") + shorten(item, kNameColumns);
  }
  return items.size() > most ? fmt::format("{} and {} more", text, items.size() - most) : text;
}

std::string verdict(Verdict verdict) {
  return verdict == Verdict::mixed ? "mixed sharing" : spaced(schema::name_of(verdict));
}

std::string_view level(lw_level level) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"unknown level", "L1", "fill buffer", "L2", "LLC", "local HITM", "remote cache",
       "remote HITM", "local DRAM", "remote DRAM", "PMEM", "CXL", "I/O", "uncached"});
  static_assert(kNames.size() == LW_LEVEL_COUNT);
  return kNames[level];
}

std::string level(std::string_view name) {
  const size_t index = std::ranges::find(kLevelNames, name) - kLevelNames.begin();
  return index < kLevelNames.size() ? std::string(level(lw_level(index))) : spaced(name);
}

std::string place(const Frame& frame) {
  return frame.file.empty() ? frame.module : file_and_line(frame.file, frame.line);
}

std::string object(const snapshot::Object& object) {
  std::string text = shorten(object.name, kNameColumns);
  if (!object.region.empty() && object.region != object.name) {
    text = text.empty() ? object.region : fmt::format("{} ({})", text, object.region);
  }
  if (object.file.empty()) return text;
  return text + (text.empty() ? "" : ", ") + file_and_line(object.file, object.line);
}

std::string threads(const Access& access) {
  const uint64_t total = access.threads.size() + access.unlisted_threads;
  if (total == 1 && !access.threads.empty()) {
    const auto& [tid, name] = *access.threads.begin();
    return name.empty() ? fmt::format("tid {}", tid) : fmt::format("\"{}\"", name);
  }
  return total ? count(total, "thread") : "";
}

Rows rows(const Finding& finding, size_t most) {
  const auto key = [](const Access& access) {
    return std::tie(access.offset, access.op, access.size, access.data, access.site.function,
                    access.site.file, access.site.line, access.site.module);
  };
  const auto by_key = [&](const Access& a, const Access& b) { return key(a) < key(b); };
  std::vector<Access> sorted = finding.accesses;
  std::ranges::stable_sort(sorted, by_key);
  Rows rows;
  for (Access& access : sorted) {
    // Threads that were never named have their process's name, which does not tell them apart.
    for (auto& [tid, name] : access.threads) {
      if (finding.processes.size() == 1 && name == finding.processes[0]) name.clear();
    }
    if (!rows.shown.empty() && key(rows.shown.back()) == key(access)) {
      merge(rows.shown.back(), access);
    } else {
      rows.shown.push_back(std::move(access));
    }
  }
  if (rows.shown.size() <= most) return rows;

  std::ranges::stable_sort(rows.shown, std::greater(), [](const Access& access) {
    return std::pair(access.samples, access.traps);
  });
  // A rare writer may be the whole cause, so busy readers do not crowd the writers out.
  size_t writers = 0;
  std::vector<Access> first;
  std::vector<Access> rest;
  for (Access& access : rows.shown) {
    const bool kept = (access.op & LW_OP_STORE) && ++writers <= most / 2;
    (kept ? first : rest).push_back(std::move(access));
  }
  std::move(rest.begin(), rest.begin() + std::ptrdiff_t(most - first.size()),
            std::back_inserter(first));
  std::ranges::sort(first, by_key);
  return {std::move(first), rows.shown.size() - most};
}

std::vector<Fact> facts(const Finding& finding, const Rows& rows, uint64_t measured) {
  std::vector<Fact> facts;
  std::set<std::string> chains;
  for (const Access& access : rows.shown) {
    if (access.callers.empty() || chains.size() == kMaxChains) continue;
    const auto [chain, fresh] = chains.insert(call_chain(access));
    if (fresh) facts.push_back({"Callers", *chain});
  }
  if (finding.seen) {
    facts.push_back({"Seen", fmt::format("from {} to {} ago", span_of(finding.seen->first),
                                         span_of(finding.seen->last))});
  }
  facts.push_back({"Where", owners(finding)});
  facts.push_back({"Evidence", evidence(finding, measured)});
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  return facts;
}

std::string summary(const Comparison& comparison) {
  static constexpr std::array kPhrases = {"gone", "smaller",       "unchanged", "worse",
                                          "new",  "still present", "undecided"};
  static_assert(kPhrases.size() == kChangeNames.size());
  std::vector<std::string> parts;
  for (size_t i = 0; i < kPhrases.size(); ++i) {
    const auto total =
        std::ranges::count(comparison.outcomes, static_cast<Change>(i), &Outcome::change);
    if (total) parts.push_back(fmt::format("{} {}", number(total), kPhrases[i]));
  }
  if (parts.empty()) return "Against the baseline: neither run has a finding.";
  return fmt::format("Against the baseline: {}.", fmt::join(parts, ", "));
}

std::string outcome(const Outcome& outcome, const Comparison& comparison, snapshot::ShareOf unit) {
  std::string text =
      outcome.verdict == Verdict::contended ? "contention" : verdict(outcome.verdict);
  const std::string subject = outcome.data.empty() ? object(outcome.object) : list(outcome.data, 3);
  if (!subject.empty()) text += " on " + subject;
  if (outcome.data.empty() && !outcome.functions.empty()) {
    text += " in " + list(outcome.functions, 3);
  }
  std::vector<std::string> parts;
  if (outcome.old_share) {
    parts.push_back("was " + share(*outcome.old_share, comparison.old_share_of));
  }
  if (outcome.share) {
    std::vector<std::string> ranks;
    ranks.reserve(outcome.findings.size());
    for (const size_t index : outcome.findings) ranks.push_back(fmt::format("#{}", index + 1));
    const bool same_unit = outcome.old_share && comparison.comparable;
    parts.push_back(fmt::format("now {} ({})",
                                same_unit ? percent(*outcome.share) : share(*outcome.share, unit),
                                list(ranks, 3)));
  }
  text += fmt::format(": {}", fmt::join(parts, ", "));
  return outcome.reason.empty() ? text : text + "; " + outcome.reason;
}

}  // namespace lw::words
