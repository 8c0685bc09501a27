// The part of words.h that speaks of a whole run.
#include <fmt/format.h>

#include <algorithm>

#include "exporters/schema.h"
#include "exporters/traffic.h"
#include "exporters/words.h"

namespace lw::words {
namespace {

constexpr uint64_t kFewTicks = 50;

using snapshot::Snapshot;

// The two times are read a moment apart.
constexpr double kFullyRunning = 0.99;

std::string duration(const Snapshot& run) {
  return run.seconds > 0 ? fmt::format(" over {:.{}f} s", run.seconds, run.seconds < 1 ? 2 : 1)
                         : "";
}

// "12 `what` (9 ring full, 3 no memory)"; empty if all are zero.
std::string by_reason(const std::map<std::string, uint64_t>& counts, std::string_view what) {
  std::vector<std::pair<std::string, uint64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& pair) { return pair.second; });
  uint64_t total = 0;
  std::vector<std::string> parts;
  for (const auto& [reason, value] : sorted) {
    total += value;
    if (value) parts.push_back(fmt::format("{}: {}", spaced(reason), number(value)));
  }
  return total ? fmt::format("{} {} ({})", number(total), what, fmt::join(parts, ", ")) : "";
}

void add_source(const Snapshot& run, std::vector<Fact>& facts) {
  std::vector<std::string> events;
  for (const snapshot::Event& event : run.events) {
    events.push_back(event.encoding.empty() ? event.name : event.encoding);
    if (event.sample_rate) events.back() += fmt::format(" at {} Hz", number(event.sample_rate));
  }
  std::string text = run.source.empty() ? "none" : run.source;
  if (!events.empty()) text += fmt::format(" ({})", list(events, 8));
  text += duration(run);
  if (run.line_size > 64) text += ", in 128-byte pairs of lines";
  facts.push_back({"Source", text});
  for (const snapshot::SourceStatus& status : run.sources) {
    if (status.up) continue;
    facts.push_back(
        {"Source", fmt::format("not {}: {}", status.source,
                               status.detail.empty() ? spaced(status.reason) : status.detail)});
  }
}

void add_accounting(const Snapshot& run, std::vector<Fact>& facts) {
  const snapshot::Accounting& books = run.accounting;
  std::string text = number(run.totals[LW_C_SAMPLES]) + " counted";
  if (!schema::known(books)) return facts.push_back({"Samples", text});

  const std::string lost = by_reason(books.lost, "lost");
  if (books.filtered) text += fmt::format(" + {} filtered out", number(books.filtered));
  text = fmt::format("{} taken = {}{}", number(books.taken), text,
                     lost.empty() ? ", none lost" : " + " + lost);
  if (books.expected) text += fmt::format("; {} expected", number(*books.expected));
  facts.push_back({"Samples", text});
  facts.push_back({"Samples", by_reason(books.no_address, "without a data address")});
  facts.push_back({"Samples", by_reason(books.evicted, "on lines evicted from a table")});
}

void add_watchpoints(const snapshot::Watchpoints& seen, std::vector<Fact>& facts) {
  if (!seen.bursts && !seen.yields) return;
  std::string text = fmt::format("{} in {} of watchpoints", count(seen.traps, "trap"),
                                 count(seen.bursts, "burst"));
  if (seen.lost_traps) text += fmt::format("; {} lost", count(seen.lost_traps, "more trap"));
  if (seen.cleared_lines) {
    text += fmt::format("; {} proved not to be contended", count(seen.cleared_lines, "hot line"));
  }
  if (seen.yields) {
    text += fmt::format("; {} given up to a debugger or another holder of the registers",
                        count(seen.yields, "burst"));
  }
  facts.push_back({"Watched", text});
}

void add_warnings(const Snapshot& run, std::vector<Fact>& facts) {
  const auto warn = [&](std::string text) { facts.push_back({"Warning", std::move(text)}); };
  for (const snapshot::Event& event : run.events) {
    if (event.running_seconds >= kFullyRunning * event.enabled_seconds) continue;
    if (event.running_seconds == 0) {
      warn(event.name + " never ran: another tool holds the PMU. Stop it, or use --source timer.");
    } else {
      warn(fmt::format("{} ran for only {} of the time: the PMU is multiplexed with another tool.",
                       event.name, percent(event.running_seconds / event.enabled_seconds)));
    }
  }
  if (run.accounting.throttles) {
    warn(fmt::format("{} {}. Lower the rate with -F or -c.",
                     run.source == "spe"
                         ? "An unknown number of samples is missing: SPE's buffer was full"
                         : "The kernel throttled sampling",
                     count(run.accounting.throttles, "time")));
  }
  if (2 * run.accounting.taken + kFewTicks < run.accounting.expected.value_or(0)) {
    warn(
        "Most of the CPU time was not sampled, as happens to threads that end before their first "
        "tick. Raise -F, or select with --cgroup or -a.");
  }
  if (run.accounting.collisions) {
    warn(
        fmt::format("In {} of the trace, SPE dropped samples that came while it followed an "
                    "earlier one. Lower the rate with -F or -c.",
                    count(run.accounting.collisions, "piece")));
  }
  if (run.accounting.lost_process_records) {
    warn(fmt::format("Lost {} of fork, exec, mmap or exit, so some names may be missing.",
                     count(run.accounting.lost_process_records, "record")));
  }
}

std::string p99(const Latency& latency) {
  uint64_t below = 0;
  for (size_t bucket = 0; bucket + 1 < LW_BUCKETS; ++bucket) {
    below += latency.buckets[bucket];
    if (below >= latency.samples - latency.samples / 100) return "<= " + number(8 << bucket);
  }
  return "> " + number(8 << (LW_BUCKETS - 2));
}

std::vector<LevelRow> with_parts(std::vector<LevelRow> rows) {
  double loads = 0;
  for (const LevelRow& row : rows) loads += row.samples;
  for (LevelRow& row : rows) row.part = row.samples / loads;
  return rows;
}

}  // namespace

std::vector<Fact> facts(const Snapshot& run) {
  std::vector<Fact> facts;
  add_source(run, facts);
  facts.push_back({"Filter", run.filter});
  add_accounting(run, facts);
  if (run.watchpoints) add_watchpoints(*run.watchpoints, facts);
  add_traffic(run, facts);
  add_warnings(run, facts);
  for (const std::string& note : run.notes) facts.push_back({"Note", note});
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  return facts;
}

std::string grouping(const Snapshot& run, const snapshot::Grouping& grouping) {
  if (!grouping.groups.empty()) {
    return fmt::format("All samples, by {}", fmt::join(grouping.keys, " and "));
  }
  return run.totals[LW_C_SAMPLES] && grouping.keys == std::vector<std::string>{"level"}
             ? fmt::format("The source {} measures no memory levels or latencies.", run.source)
             : "There are no samples to group.";
}

std::string nothing_found(const Snapshot& run) {
  const std::string samples = count(run.totals[LW_C_SAMPLES], "sample") + duration(run);
  if (enough_samples(run)) return fmt::format("No contention found in {}.", samples);
  const bool blind = run.share_of != snapshot::ShareOf::cpu_time && run.totals[LW_C_NO_ADDRESS];
  return fmt::format(
      "No contention found in {}{}, which is too few to tell. Watch for longer, while the program "
      "is busy, or sample faster with -F.",
      samples,
      blind ? fmt::format(" ({} without an address)", number(run.totals[LW_C_NO_ADDRESS])) : "");
}

std::string more_findings(const Snapshot& run, size_t shown) {
  if (run.findings.size() <= shown) return {};
  const auto rest = std::span(run.findings).subspan(shown);
  return fmt::format("{}, with {}. --format json has them all.", count(rest.size(), "more finding"),
                     share(rest, run.share_of));
}

std::vector<LevelRow> levels(const snapshot::Event& event) {
  std::vector<LevelRow> rows;
  for (const auto& [level, latency] : event.total.latency) {
    if (!latency.samples) continue;
    rows.push_back({level, latency.samples, 0, latency.cycles / latency.samples, p99(latency)});
  }
  return with_parts(std::move(rows));
}

std::vector<LevelRow> levels(const snapshot::Finding& finding) {
  std::vector<LevelRow> rows;
  for (const auto& [level, loads] : finding.levels) {
    if (loads.samples) rows.push_back({level, loads.samples, 0, loads.latency_cycles});
  }
  return with_parts(std::move(rows));
}

}  // namespace lw::words
