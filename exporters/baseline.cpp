#include "exporters/baseline.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "exporters/untrusted.h"

namespace lw {
namespace {

using snapshot::Finding;
using snapshot::Snapshot;
using NameSet = std::set<std::string>;

// With fewer, a line that takes a tenth of the run has under 20 samples.
constexpr uint64_t kEnoughSamples = 200;
// A finding is gone only if, had it stayed, the new run would have sampled it this often.
constexpr double kEnoughAtLine = 30;
// A share has changed if it moved by this part of itself, and by this many standard errors.
constexpr double kMinChange = 0.2;
constexpr double kMinErrors = 3;
// Every old finding is held against every new one, so only the costliest take part.
constexpr size_t kMaxMatched = 1000;
constexpr size_t kMaxNames = 32;

// A timer sample without an address is mostly time not spent on memory, which is evidence too.
uint64_t telling_samples(const Snapshot& run) {
  const uint64_t samples = run.totals[LW_C_SAMPLES];
  if (run.share_of == snapshot::ShareOf::cpu_time) return samples;
  return samples - std::min(samples, run.totals[LW_C_NO_ADDRESS]);
}

// Without what padding or a rebuild changes: "slots[3].hits" is "slots[].hits", "f+0x18" is "f",
// and GCC's clone "f.part.0" or "f [clone .cold]" is "f".
std::string stable_name(std::string_view name) {
  for (const char* tail : {"+0x", " [clone "}) name = name.substr(0, name.find(tail));
  return without_indexes(without_clone_suffix(name));
}

// What stays the same of a finding from one build to the next.
struct Identity {
  std::string object;
  std::string region;
  NameSet fields;  // from debug information
  NameSet functions;
  NameSet modules;
  bool named = false;  // the object is a variable or a type, not merely a mapping
};

Identity identify(const Finding& finding) {
  Identity identity{stable_name(finding.object.name), finding.object.region};
  const auto keep = [](NameSet& names, std::string_view name) {
    if (!name.empty() && names.size() < kMaxNames) names.insert(stable_name(name));
  };
  for (const snapshot::Access& access : finding.accesses) {
    identity.named |= !access.data.empty();
    if (access.data.find("+0x") == std::string::npos) keep(identity.fields, access.data);
    keep(identity.functions, access.site.function);
    keep(identity.modules, access.site.module);
  }
  return identity;
}

// The part of their union that two sets have in common.
double overlap(const NameSet& a, const NameSet& b) {
  const auto common = std::ranges::count_if(a, [&](const auto& name) { return b.contains(name); });
  return common ? static_cast<double>(common) / static_cast<double>(a.size() + b.size() - common)
                : 0;
}

struct Match {
  size_t old_index = 0;
  size_t new_index = 0;
  double score = 0;  // 0 for different findings
  // Holds even where one of the two has a better match, because a finding split or two merged.
  bool firm = false;
};

Match match(const Identity& a, const Identity& b) {
  const double fields = overlap(a.fields, b.fields);
  const double functions = overlap(a.functions, b.functions);
  const bool same_object = a.object == b.object && a.region == b.region;
  const bool same_code =
      a.functions.empty() || b.functions.empty()
          ? a.modules.empty() || b.modules.empty() || overlap(a.modules, b.modules) > 0
          : functions > 0;
  const double score = 1 + 4 * fields + 2 * functions + same_object;
  if (fields > 0) return {.score = score, .firm = same_code};
  if (!a.fields.empty() && !b.fields.empty()) {
    const bool renamed = same_object && !a.object.empty() && functions > 0;
    return {.score = renamed ? score : 0};
  }
  // At least one of the builds has no debug information.
  if (same_object && same_code) return {.score = score, .firm = true};
  const bool may_be_same = a.region == b.region || a.region.empty() || b.region.empty();
  const bool named_apart = a.named && b.named && !a.object.empty() && !b.object.empty();
  return {.score = may_be_same && !named_apart && functions > 0 ? score : 0};
}

std::vector<Identity> identify_all(const Snapshot& run) {
  std::vector<Identity> identities(std::min(run.findings.size(), kMaxMatched));
  for (size_t i = 0; i < identities.size(); ++i) identities[i] = identify(run.findings[i]);
  return identities;
}

// For each old finding, the new ones that it has become.
std::vector<std::vector<size_t>> pair_up(const Snapshot& old_run, const Snapshot& new_run) {
  const std::vector<Identity> olds = identify_all(old_run);
  const std::vector<Identity> news = identify_all(new_run);
  std::vector<Match> matches;
  for (size_t i = 0; i < olds.size(); ++i) {
    for (size_t j = 0; j < news.size(); ++j) {
      const Match found = match(olds[i], news[j]);
      if (found.score > 0) matches.push_back({i, j, found.score, found.firm});
    }
  }
  std::ranges::stable_sort(matches, std::greater(), &Match::score);

  std::vector<std::vector<size_t>> successors(old_run.findings.size());
  std::vector<bool> taken(news.size());
  for (const bool exclusive : {true, false}) {
    for (const Match& found : matches) {
      const bool old_free = successors[found.old_index].empty();
      const bool new_free = !taken[found.new_index];
      if (exclusive ? old_free && new_free : found.firm && (old_free || new_free)) {
        successors[found.old_index].push_back(found.new_index);
        taken[found.new_index] = true;
      }
    }
  }
  return successors;
}

// The part of a run's samples that fell on a finding.
double sample_share(const Finding& finding, const Snapshot& run) {
  if (!finding.counts[LW_C_SAMPLES] || !telling_samples(run)) return finding.share;
  return static_cast<double>(finding.counts[LW_C_SAMPLES]) /
         static_cast<double>(telling_samples(run));
}

// Of a finding's share, from the number of samples behind it.
double variance(const Finding& finding, const Snapshot& run) {
  const double samples = sample_share(finding, run) * static_cast<double>(telling_samples(run));
  return finding.share * finding.share * (1 - finding.share) / std::max(samples, 1.0);
}

// Empty if the new run would have found `finding`.
std::string why_missed(const Finding& finding, const Snapshot& old_run, const Snapshot& new_run) {
  const double expected =
      sample_share(finding, old_run) * static_cast<double>(telling_samples(new_run));
  if (!enough_samples(new_run) || expected < kEnoughAtLine) {
    return "this run has too few samples to tell";
  }
  if (new_run.line_size < old_run.line_size) return "only the baseline used --double-cl";
  const bool sees_handovers =
      new_run.watchpoints || (new_run.measured & (LW_BIT(LOCAL_HITM) | LW_BIT(LOCAL_PEER)));
  if (finding.evidence.basis != Basis::samples && !sees_handovers) {
    return "this run has neither HITMs nor watchpoints to show it";
  }
  const size_t most = new_run.show_all ? kMaxMatched + 1 : snapshot::kMaxFindings;
  if (new_run.findings.size() >= most) return "this run has too many findings to match";
  return {};
}

Outcome describe(const Finding& finding) {
  NameSet data;
  NameSet functions;
  for (const snapshot::Access& access : finding.accesses) {
    if (!access.data.empty()) data.insert(access.data);
    if (!access.site.function.empty()) functions.insert(access.site.function);
  }
  return {.verdict = finding.verdict,
          .object = finding.object,
          .data = {data.begin(), data.end()},
          .functions = {functions.begin(), functions.end()}};
}

Change trend(double before, double after, double variance) {
  const double noise =
      std::max(kMinChange * std::max(before, after), kMinErrors * std::sqrt(variance));
  if (std::abs(after - before) <= noise) return Change::unchanged;
  return after < before ? Change::smaller : Change::worse;
}

Comparison compare_harmless(const Snapshot& old_run, const Snapshot& new_run) {
  Comparison comparison{old_run.source, old_run.share_of, old_run.totals[LW_C_SAMPLES],
                        old_run.share_of == new_run.share_of && old_run.source == new_run.source};
  const auto successors = pair_up(old_run, new_run);
  std::vector<unsigned> ancestors(new_run.findings.size());
  for (const auto& indexes : successors) {
    for (const size_t index : indexes) ++ancestors[index];
  }

  for (size_t i = 0; i < old_run.findings.size(); ++i) {
    const Finding& finding = old_run.findings[i];
    Outcome& outcome = comparison.outcomes.emplace_back(describe(finding));
    outcome.old_share = finding.share;
    outcome.findings = successors[i];
    if (outcome.findings.empty()) {
      outcome.reason = i < kMaxMatched ? why_missed(finding, old_run, new_run)
                                       : "the baseline has too many findings to match";
      outcome.change = outcome.reason.empty() ? Change::gone : Change::unknown;
      continue;
    }
    double noise = variance(finding, old_run);
    for (const size_t index : outcome.findings) {
      outcome.share = outcome.share.value_or(0) + new_run.findings[index].share;
      noise += variance(new_run.findings[index], new_run);
      if (ancestors[index] > 1) outcome.reason = "it is now one finding with another";
    }
    if (!enough_samples(old_run) || !enough_samples(new_run)) {
      outcome.reason = "there are too few samples to compare its shares";
    }
    if (!comparison.comparable) outcome.reason = "the runs measure different things";
    outcome.change =
        outcome.reason.empty() ? trend(finding.share, *outcome.share, noise) : Change::present;
  }

  for (size_t i = 0; i < new_run.findings.size(); ++i) {
    if (ancestors[i]) continue;
    Outcome& outcome = comparison.outcomes.emplace_back(describe(new_run.findings[i]));
    outcome.change = Change::added;
    outcome.share = new_run.findings[i].share;
    outcome.findings = {i};
  }
  return comparison;
}

}  // namespace

Comparison compare(const Snapshot& old_run, const Snapshot& new_run) {
  return compare_harmless(harmless(old_run), harmless(new_run));
}

bool enough_samples(const Snapshot& run) {
  return telling_samples(run) >= kEnoughSamples;
}

}  // namespace lw
