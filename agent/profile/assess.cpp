#include "profile/assess.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "profile/sharing.h"

namespace lw {
namespace {

// Parts of the weight of a line's own processes. In ordinary programs no uncontended line that
// several threads use reaches the first; HITM samples are proof enough to go lower.
constexpr double kFloor = 0.01;
constexpr double kFloorWithTransfers = 0.001;

constexpr uint64_t kSamplesToProbe = 4;
constexpr uint64_t kSamplesOfFinding = 8;
constexpr uint64_t kUnweighedStores = 16;
constexpr uint64_t kSampleHandovers = 8;
// One transfer is a line changing hands; a repeat is a line going back and forth.
constexpr uint64_t kTransfersOfLine = 2;
constexpr uint64_t kTransfersOfFinding = 5;
// So many of a family's lesser lines are probed to speak for the rest.
constexpr size_t kSpokesmen = 3;

using Entry = Profile::Lines::value_type;
using Family = std::vector<const Entry*>;

double part_of_users(const Profile& profile, std::span<const Line* const> lines) {
  double weight = 0;
  for (const Line* line : lines) weight += line->amount.weight;
  const double whole = profile.weight_of_users(lines);
  return whole > 0 ? weight / whole : 0;
}

bool is_hot(const Profile& profile, const Line& line) {
  return line.amount.samples >= kSamplesToProbe &&
         part_of_users(profile, std::array{&line}) >= kFloor;
}

// A store has no latency and finds no HITM, so hardware gives a line that is only written no
// weight.
bool has_unweighed_stores(const Line& line) {
  if (!line.several_threads) return false;
  uint64_t stores = 0;
  for (const Use& use : line.uses) {
    if (use.writes() && use.amount.weight == 0) stores += use.amount.samples;
  }
  return stores >= kUnweighedStores;
}

bool is_constant(const Use& use) {
  const Mapping* mapping = use.process->space ? use.process->space->find(use.address) : nullptr;
  return mapping && !mapping->writable && mapping->region != Region::shared && !use.writes();
}

bool can_watch(const Line& line) {
  return line.place.region != Region::kernel && std::ranges::any_of(line.uses, [](const Use& use) {
           return !use.process->ended && !(use.process->pid & LW_FOREIGN_TASK) && !is_constant(use);
         });
}

// Threads that take turns give long runs of samples; threads at work together give short ones.
bool samples_interleave(const Line& line) {
  if (line.handovers < kSampleHandovers || std::ranges::none_of(line.uses, &Use::writes)) {
    return false;
  }
  absl::flat_hash_map<int, uint64_t> by_thread;
  uint64_t most = 0;
  for (const Use& use : line.uses) most = std::max(most, by_thread[use.tid] += use.amount.samples);
  return 2 * line.switches >= line.amount.samples - most && 4 * line.handovers >= line.switches;
}

// Groups lines that some instruction has in common: the objects of one type, as a rule.
std::vector<Family> families_of(const Family& lines) {
  std::vector<size_t> parent(lines.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](size_t i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  absl::flat_hash_map<std::pair<const Process*, uint64_t>, size_t> first_with_site;
  for (size_t i = 0; i < lines.size(); ++i) {
    for (const Use& use : lines[i]->second.uses) {
      const size_t first =
          first_with_site.try_emplace({use.process.get(), use.ip}, i).first->second;
      parent[root(i)] = root(first);
    }
  }
  std::vector<Family> families(lines.size());
  for (size_t i = 0; i < lines.size(); ++i) families[root(i)].push_back(lines[i]);
  std::erase_if(families, [](const Family& family) { return family.size() < 2; });
  return families;
}

class Assessor {
 public:
  Assessor(const Profile& profile, Means means) : profile_(profile), means_(means) {}

  Assessment run() && {
    Family hot;
    Family lesser;
    for (const Entry& entry : profile_.lines()) {
      const Line& line = entry.second;
      if (means_.transfers && line.transfers >= (means_.show_all ? 1 : kTransfersOfLine)) {
        by_transfers(entry);
      } else if (!means_.transfers && is_hot(profile_, line)) {
        by_itself(entry);
        hot.push_back(&entry);
      } else if (has_unweighed_stores(line)) {
        suspect(entry, line.amount.weight);
        if (line.watch.confirmed) report(entry, Basis::watchpoints, line.watch.handovers);
      } else if (!means_.transfers && line.several_threads) {
        lesser.push_back(&entry);
      }
    }
    lesser.insert(lesser.end(), hot.begin(), hot.end());
    for (Family& family : families_of(lesser)) by_family(family);

    std::ranges::sort(result_.suspects, std::greater(), &Suspect::weight);
    return std::move(result_);
  }

 private:
  void report(const Entry& entry, Basis basis, uint64_t handovers) {
    const Line& line = entry.second;
    // A sum of lines would seem to mix their threads.
    const Verdict verdict = line.instances > 1 ? Verdict::contended : judge(line);
    result_.contended.push_back({entry.first, &line, verdict, basis, handovers});
  }

  void suspect(const Entry& entry, double weight, bool for_others = false) {
    if (can_watch(entry.second)) result_.suspects.push_back({entry.first, weight, for_others});
  }

  void by_transfers(const Entry& entry) {
    const Line& line = entry.second;
    const bool modified = std::ranges::any_of(line.uses, [](const Use& use) {
      return use.writes() || use.local_hitm || use.remote_hitm;
    });
    if (!may_be_contended({line.transfers, 0, modified, line.several_threads}, means_)) return;
    report(entry, Basis::hitm, line.transfers);
    // Only to learn the callers and the uses that samples miss.
    if (!(line.watch.confirmed || line.watch.failures) && is_hot(profile_, line))
      suspect(entry, line.amount.weight);
  }

  [[nodiscard]] bool stands_by_samples(const Line& line) const {
    const bool waits = means_.watching && !line.watch.silent && can_watch(line);
    return !line.watch.cleared && !waits && samples_interleave(line);
  }

  void by_itself(const Entry& entry) {
    const Line& line = entry.second;
    suspect(entry, line.amount.weight);
    if (line.watch.confirmed) return report(entry, Basis::watchpoints, line.watch.handovers);
    if (stands_by_samples(line)) report(entry, Basis::samples, line.handovers);
  }

  // With many lines, or more threads than CPUs, probes catch only some of the lines in the act.
  void by_family(Family& family) {
    size_t confirmed = 0;
    size_t cleared = 0;
    for (const Entry* entry : family) {
      const Line& line = entry->second;
      confirmed += line.watch.confirmed > 0;
      cleared += !line.watch.confirmed && line.watch.cleared && !samples_interleave(line);
    }
    std::erase_if(family, [&](const Entry* entry) {
      const Line& line = entry->second;
      if (!is_hot(profile_, line)) return false;
      if (confirmed && !line.watch.confirmed && !stands_by_samples(line) &&
          samples_interleave(line)) {
        report(*entry, Basis::samples, 0);
      }
      return true;
    });
    by_spokesmen(family, confirmed, cleared);
  }

  // Lines that are too cold to probe one by one, but cost enough together.
  void by_spokesmen(Family& family, size_t confirmed, size_t cleared) {
    std::vector<const Line*> lines;
    uint64_t samples = 0;
    double weight = 0;
    for (const Entry* entry : family) {
      const Line& line = *lines.emplace_back(&entry->second);
      samples += line.amount.samples;
      weight += line.amount.weight;
    }
    if (samples < kSamplesOfFinding || part_of_users(profile_, lines) < kFloor) return;

    // Those probed before keep the job, so that the set does not grow as ranks change.
    const size_t spokesmen = std::min(kSpokesmen, family.size());
    std::ranges::partial_sort(family, family.begin() + spokesmen, std::greater(),
                              [](const Entry* e) {
                                const Watch& watch = e->second.watch;
                                return std::tuple(watch.confirmed || watch.cleared, !watch.silent,
                                                  e->second.amount.weight);
                              });
    for (size_t i = 0; i < spokesmen; ++i) suspect(*family[i], weight / (i + 2), true);

    const bool alike = confirmed >= 2 && confirmed > cleared;
    for (const Entry* entry : family) {
      const Line& line = entry->second;
      if (line.watch.confirmed) {
        report(*entry, Basis::watchpoints, line.watch.handovers);
      } else if (alike && line.amount.samples) {
        report(*entry, Basis::samples, 0);
      } else if (!means_.watching && !cleared && samples_interleave(line)) {
        report(*entry, Basis::samples, line.handovers);
      }
    }
  }

  const Profile& profile_;
  Means means_;
  Assessment result_;
};

}  // namespace

Means means_of(unsigned fields, unsigned ops) {
  return {.transfers = fields & (LW_HAS_HITM | LW_HAS_PEER) && ops & LW_OP_LOAD,
          .stores = (ops & LW_OP_STORE) != 0};
}

bool may_be_contended(const Signs& signs, const Means& means) {
  if (!means.transfers) return signs.handovers >= kSampleHandovers && signs.modified;
  if (means.show_all) return signs.transfers > 0;
  // With one thread in sight, it takes more to rule out that the thread itself moved.
  if (signs.transfers < (signs.several_threads ? kTransfersOfLine : kTransfersOfFinding))
    return false;
  // Peers also serve lines that everyone only reads.
  return signs.modified || !means.stores;
}

Assessment assess(const Profile& profile, Means means) {
  return Assessor(profile, means).run();
}

bool is_finding(const Profile& profile, std::span<const Contention> instances) {
  std::vector<const Line*> lines;
  uint64_t samples = 0;
  uint64_t handovers = 0;
  for (const Contention& instance : instances) {
    lines.push_back(instance.line);
    samples += instance.line->amount.samples;
    handovers += instance.handovers;
  }
  const double part = part_of_users(profile, lines);
  if (!instances.empty() && instances[0].basis == Basis::hitm) {
    return handovers >= kTransfersOfFinding &&
           (part >= kFloorWithTransfers || profile.total() <= 0);
  }
  const bool unweighed =
      std::ranges::any_of(lines, [](const Line* line) { return has_unweighed_stores(*line); });
  return handovers > 0 && samples >= kSamplesOfFinding && (part >= kFloor || unweighed);
}

}  // namespace lw
