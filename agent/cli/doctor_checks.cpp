#include "cli/doctor_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "bpf/table.h"
#include "exporters/words.h"
#include "sys/machine.h"

namespace lw::cli {
namespace {

using enum Check::Status;
using snapshot::Snapshot;

constexpr uint64_t kSamplesOfEvent = 20;
constexpr uint64_t kTransfers = 5;
// Of the line's samples. Skid and errata may spoil a few.
constexpr double kNearlyAll = 0.9;
// A load from another socket takes about a thousand cycles.
constexpr uint64_t kLongestMeanLatency = 20'000;

constexpr const char* kReportIt =
    "Report this as a bug, with the output of `linewatch doctor --format json`";

Check check(std::string name, bool holds, std::string detail, std::string fix = kReportIt) {
  return {std::move(name), holds ? ok : failed, std::move(detail), holds ? "" : std::move(fix)};
}

// For what linewatch can do without.
Check advise(std::string name, bool holds, std::string detail, std::string fix) {
  Check made = check(std::move(name), holds, std::move(detail), std::move(fix));
  if (!holds) made.status = warning;
  return made;
}

Check check_source(const Snapshot& report) {
  std::vector<std::string> encodings;
  encodings.reserve(report.events.size());
  for (const snapshot::Event& event : report.events) encodings.push_back(event.encoding);
  return {"source", ok, fmt::format("{}: {}", report.source, fmt::join(encodings, " "))};
}

Check check_samples(const Snapshot& report) {
  const Counts& totals = report.totals;
  const auto waited = [](const snapshot::Event& event) { return event.running_seconds == 0; };
  const auto is_silent = [](const snapshot::Event& event) {
    return event.total.samples[LW_C_SAMPLES] < kSamplesOfEvent;
  };
  return check(
      "samples",
      totals[LW_C_LOADS] && totals[LW_C_STORES] && std::ranges::none_of(report.events, is_silent),
      fmt::format("{} and {} among {} in {:.1f} s", words::count(totals[LW_C_LOADS], "load"),
                  words::count(totals[LW_C_STORES], "store"),
                  words::count(report.accounting.taken, "sample"), report.seconds),
      std::ranges::any_of(report.events, waited)
          ? "An event never got the PMU. Stop the tool that holds it, or use --source timer"
          : kReportIt);
}

Check check_losses(const Snapshot& report) {
  // Those are set aside on purpose.
  std::map<std::string, uint64_t> lost = report.accounting.lost;
  lost.erase("watchpoint_burst");
  std::vector<std::string> parts;
  for (const auto& [reason, samples] : lost) {
    if (samples) parts.push_back(fmt::format("{}: {}", words::spaced(reason), samples));
  }
  Check made = check("losses", parts.empty(),
                     parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", ")));
  if (!parts.empty() && !lost["bypassed_bpf"]) {
    made.status = warning;
    made.fix = "The machine may be too busy for linewatch to keep up; lower the rate with -F";
  }
  return made;
}

// The samples on the loop's shared line.
struct Seen {
  uint64_t samples = 0;
  uint64_t at_own_word = 0;
  uint64_t at_access = 0;
  uint64_t transfers = 0;
  CpuList silent_cpus;
};

Seen seen_in(const Profile& profile, const ContendedLoop& loop) {
  Seen seen{.silent_cpus = loop.cpus()};
  for (const auto& [id, line] : profile.lines()) {
    if (id.start != ContendedLoop::shared_line()) continue;
    seen.transfers += line.transfers;
    for (const Use& use : line.uses) {
      const uint64_t samples = use.amount.samples;
      const size_t thread = use.offset / 8;
      seen.samples += samples;
      if ((use.size == 8 || !kIsX86) && ContendedLoop::is_access(use.ip)) seen.at_access += samples;
      if (samples && use.offset % 8 == 0 && thread < loop.cpus().size() && use.cpus.size() == 1 &&
          use.cpus[0] == loop.cpus()[thread]) {
        seen.at_own_word += samples;
        std::erase(seen.silent_cpus, loop.cpus()[thread]);
      }
    }
  }
  std::ranges::sort(seen.silent_cpus);
  return seen;
}

Check check_addresses(const Seen& seen) {
  std::string detail =
      fmt::format("{} on the shared line, {} of them at their thread's word",
                  words::count(seen.samples, "sample"), words::number(seen.at_own_word));
  if (!seen.silent_cpus.empty()) detail += "; none from CPU " + format_cpu_list(seen.silent_cpus);
  return check("addresses",
               seen.silent_cpus.empty() && seen.at_own_word >= kNearlyAll * seen.samples, detail);
}

Check check_instructions(const Seen& seen) {
  if (!seen.samples) return {"instructions", skipped, "no sample was on the shared line"};
  return advise("instructions", seen.at_access >= kNearlyAll * seen.samples,
                words::number(seen.at_access) + " of them point at the very load or exchange",
                "Sizes and source lines will be imprecise. " + std::string(kReportIt));
}

Check check_hitm(const Seen& seen, const ContendedLoop& loop, const Snapshot& report) {
  if (!(report.measured & LW_TRANSFERS)) return {"hitm", skipped, "this source reports none"};
  if (!loop.spans_cores()) return {"hitm", skipped, "it takes two cores"};
  return check("hitm", seen.transfers >= kTransfers,
               words::number(seen.transfers) + " of them found the line in another core");
}

Check check_latency(const Snapshot& report) {
  if (report.share_of != snapshot::ShareOf::load_latency) {
    return {"latency", skipped, "this source measures none"};
  }
  std::vector<std::string> levels;
  Latency all;
  for (const snapshot::Event& event : report.events) {
    for (const auto& [level, loads] : event.total.latency) {
      if (!loads.samples) continue;
      all += loads;
      levels.push_back(fmt::format("{} {} ({})", kLevelNames[level], loads.cycles / loads.samples,
                                   words::count(loads.samples, "load")));
    }
  }
  return check("latency", all.cycles > 0 && all.cycles <= kLongestMeanLatency * all.samples,
               fmt::format("mean cycles: {}", fmt::join(levels, ", ")));
}

Check check_verdict(const ContendedLoop& loop, const Snapshot& report) {
  const std::vector<snapshot::Finding>& findings = report.findings;
  if (std::ranges::any_of(findings, ContendedLoop::is_private_line, &snapshot::Finding::address)) {
    return check("verdict", false, "a line that only one thread uses was called contended");
  }
  if (loop.cpus().size() < 2 || (!loop.spans_cores() && findings.empty())) {
    return {"verdict", skipped, "contention takes two cores"};
  }
  if (findings.empty() || findings[0].address != ContendedLoop::shared_line()) {
    return check("verdict", false, "the shared line was not found",
                 "Try again while the machine is less busy. " + std::string(kReportIt));
  }
  const snapshot::Finding& first = findings[0];
  return check("verdict", first.verdict == Verdict::false_sharing && first.instances == 1,
               fmt::format("{} on {}, {}", words::verdict(first.verdict),
                           words::count(first.instances, "line"),
                           words::share(first.share, report.share_of)));
}

Check check_names(const Snapshot& report) {
  const auto found =
      std::ranges::find(report.findings, ContendedLoop::shared_line(), &snapshot::Finding::address);
  if (found == report.findings.end()) return {"names", skipped, "there is no finding to name"};
  const bool named = std::ranges::any_of(found->accesses, [](const snapshot::Access& access) {
    return access.site.function.find("_word") != std::string::npos;
  });
  return advise("names", named, named ? "the loop's functions are named" : "no function is named",
                "That is as it should be if linewatch was stripped. Otherwise report it as a bug");
}

Check check_watchpoints(const Snapshot& report) {
  const snapshot::Watchpoints seen = report.watchpoints.value_or(snapshot::Watchpoints{});
  if (!seen.bursts && !seen.yields) return {"watchpoints", skipped, "none was set"};
  return advise("watchpoints", seen.traps > 0,
                words::count(seen.traps, "trap") + " in " + words::count(seen.bursts, "burst"),
                "A debugger or the hypervisor may hold the debug registers. Verdicts will rest on "
                "samples alone");
}

}  // namespace

std::vector<Check> check_passed_over(const std::vector<snapshot::SourceStatus>& tried) {
  std::vector<Check> checks;
  for (const snapshot::SourceStatus& source : tried) {
    if (source.up || (!checks.empty() && checks.back().detail == source.detail)) continue;
    // A machine without a memory PMU is in good health, as long as another source was tried.
    const bool is_absent = source.reason == "no_pmu" && &source != &tried.back();
    checks.push_back({source.source, is_absent ? skipped : failed, source.detail});
  }
  return checks;
}

std::vector<Check> check_profile(const ContendedLoop& loop, const Profile& profile,
                                 const Snapshot& report) {
  std::vector<Check> checks = {check_source(report), check_samples(report), check_losses(report)};
  if (report.totals[LW_C_SAMPLES]) {
    const Seen seen = seen_in(profile, loop);
    checks.insert(checks.end(),
                  {check_addresses(seen), check_instructions(seen), check_hitm(seen, loop, report),
                   check_latency(report), check_watchpoints(report), check_verdict(loop, report),
                   check_names(report)});
  }
  for (const words::Fact& fact : words::facts(report)) {
    if (fact.label == "Warning") checks.push_back({"sampling", warning, fact.text});
    if (fact.label == "Note") checks.push_back({"note", ok, fact.text});
  }
  return checks;
}

}  // namespace lw::cli
