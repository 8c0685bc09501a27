#include "profile/sharing.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bitset>

#include "profile/owners.h"

// Each use's cost is put down to the uses of other threads that it conflicts with: truly where
// the bytes overlap, falsely where they are bytes that this thread has no interest in.
namespace lw {
namespace {

using Bytes = std::bitset<128>;

// Below this part of the cost, the lesser kind of sharing does not make a verdict mixed.
constexpr double kMinorPart = 0.15;
// A thread seen less often than this may use bytes at which it was never seen.
constexpr uint64_t kWellSeen = 16;
// A reader of bytes that another thread writes misses anyway, however much else is written, and
// its hits on the rest go unsampled. So true conflicts count for more with it.
constexpr double kReaderBias = 8;
// What a passer-by's trap counts for. It decides only where there is no other conflict.
constexpr double kPassingWeight = 0.01;

Bytes bytes_of(const Use& use) {
  if (use.only_checks) return {};
  return ~Bytes() >> (Bytes().size() - std::max<unsigned>(use.size, 1)) << use.offset;
}

// An owner of uses, or a CPU: where only one thread was seen, and for threads that never left it,
// since those cannot take the line from each other.
struct Party {
  Bytes touched;  // more than in passing
  Bytes written;
  Bytes locks;  // the bytes by which it and another party take a lock
  uint64_t samples = 0;
  uint32_t most_traps = 0;
  uint64_t sightings = 0;
  absl::flat_hash_map<size_t, double> frequency;  // by index of field
};

// The uses of all parties that are alike for a verdict.
struct Field {
  Bytes bytes;
  Bytes locks;
  const Use* example = nullptr;
  double frequency = 0;
};

struct Split {
  double falsely = 0;
  double truly = 0;
  double unclear = 0;
};

class Judge {
 public:
  explicit Judge(const Line& line) : line_(line), owners_(owners_of(line)) {
    find_homes();
    find_parties();
    find_locks();
    find_fields();
  }

  Split split(const Use& use) {
    const Party& party = party_of(use);
    const Bytes bytes = bytes_of(use);
    const Bytes touched = party.sightings >= kWellSeen ? party.touched : touched_by_peers(use);
    Split split;
    bool along = false;
    bool beside_own_writes = false;
    for (size_t i = 0; i < fields_.size(); ++i) {
      const Field& field = fields_[i];
      const auto own = party.frequency.find(i);
      const double others = field.frequency - (own == party.frequency.end() ? 0 : own->second);
      if (others < 1e-9 || !(use.writes() || field.example->writes())) continue;

      const bool shares_lock = (field.locks & party.locks).any();
      const bool other_writer =
          use.writes() && field.example->writes() && (field.bytes & party.written).none();
      if ((field.bytes & bytes).any()) {
        split.truly += others * (use.writes() ? 1 : kReaderBias);
      } else if (may_overlap(use, *field.example)) {
        split.unclear += others;
      } else if (!shares_lock && ((field.bytes & touched).none() || other_writer)) {
        split.falsely += others;
      } else {
        // It needs that field too. Moving this one helps only if it is not simply read along.
        beside_own_writes |= shares_lock ? use.writes() : (field.bytes & party.written).any();
        along = true;
      }
    }
    if (along && split.falsely + split.truly + split.unclear == 0) {
      return beside_own_writes ? Split{.falsely = 0.5, .truly = 0.5} : Split{.truly = 1};
    }
    return split;
  }

 private:
  // A trap without a size may be anywhere in its word. A sample has its exact address, and is
  // taken to end before the next: programs rarely use one word in two widths.
  static bool may_overlap(const Use& a, const Use& b) {
    const Use& lower = a.offset < b.offset ? a : b;
    return a.offset / 8 == b.offset / 8 && lower.size == 0 && lower.amount.samples == 0;
  }

  Party& party_of(const Use& use) {
    const int owner = owners_[&use - line_.uses.data()];
    const bool by_cpu =
        owner == use.tid && !use.cpus.empty() && (!line_.several_threads || homes_[use.tid] >= 0);
    return parties_[{by_cpu, by_cpu ? use.cpus[0] : owner}];
  }

  void find_homes() {
    for (const Use& use : line_.uses) {
      const int cpu = use.cpus.size() == 1 ? use.cpus[0] : -1;
      int& home = homes_.try_emplace(use.tid, cpu).first->second;
      if (home != cpu) home = -1;
    }
    // Samples without a CPU all seem to come from one.
    const auto differs = [&](const auto& home) { return home.second != homes_.begin()->second; };
    if (std::ranges::none_of(homes_, differs)) {
      for (auto& [tid, home] : homes_) home = -1;
    }
  }

  Bytes touched_by_peers(const Use& use) {
    Bytes touched;
    for (const Use& peer : line_.uses) {
      if (peer.offset == use.offset && peer.code == use.code) touched |= party_of(peer).touched;
    }
    return touched;
  }

  void find_parties() {
    for (const Use& use : line_.uses) {
      Party& party = party_of(use);
      party.samples += use.amount.samples;
      party.most_traps = std::max(party.most_traps, use.traps);
      party.sightings += use.amount.samples + use.traps;
      traps_ += use.traps;
      if (use.amount.samples || use.traps > 1) regulars_.insert(use.tid);
    }
    for (const Use& use : line_.uses) {
      if (!regulars_.contains(use.tid)) continue;
      Party& party = party_of(use);
      if (use.writes()) party.written |= bytes_of(use);
      if (use.amount.samples * 50 > party.samples || use.traps * 10 > party.most_traps) {
        party.touched |= bytes_of(use);
      }
    }
  }

  void find_locks() {
    Bytes acquired;
    for (const Use& use : line_.uses) {
      if (use.acquires) acquired |= bytes_of(use);
    }
    Bytes by_one;
    Bytes by_several;
    for (const auto& [key, party] : parties_) {
      by_several |= by_one & party.touched;
      by_one |= party.touched;
    }
    for (auto& [key, party] : parties_) party.locks = acquired & by_several & party.touched;
  }

  void find_fields() {
    for (const Use& use : line_.uses) {
      Party& party = party_of(use);
      const Bytes bytes = bytes_of(use);
      auto field = std::ranges::find_if(fields_, [&](const Field& known) {
        return known.bytes == bytes && known.locks == party.locks &&
               known.example->writes() == use.writes() && known.example->size == use.size;
      });
      if (field == fields_.end()) field = fields_.insert(field, {bytes, party.locks, &use});
      // Samples lean to the use that takes the miss; traps count every use, but only briefly.
      const double frequency =
          double(use.amount.samples) / std::max<double>(line_.amount.samples, 1) +
          use.traps / std::max(traps_, 1.0) * (regulars_.contains(use.tid) ? 1 : kPassingWeight);
      field->frequency += frequency;
      party.frequency[field - fields_.begin()] += frequency;
    }
  }

  const Line& line_;
  std::vector<int> owners_;
  absl::flat_hash_map<int, int> homes_;  // by thread: its one CPU, or -1
  // Any other thread only passed by, as one does that sets the object up or frees it.
  absl::flat_hash_set<int> regulars_;
  absl::flat_hash_map<std::pair<bool, int>, Party> parties_;
  std::vector<Field> fields_;
  double traps_ = 0;
};

}  // namespace

Verdict verdict_of(double falsely, double truly) {
  const double total = falsely + truly;
  if (total <= 0) return Verdict::contended;
  if (truly < kMinorPart * total) return Verdict::false_sharing;
  return falsely < kMinorPart * total ? Verdict::true_sharing : Verdict::mixed;
}

Verdict judge(const Line& line) {
  Judge judge(line);
  Split cost;
  for (const Use& use : line.uses) {
    const double weight = line.amount.weight > 0 ? use.amount.weight : use.amount.samples;
    if (weight <= 0) continue;
    const Split split = judge.split(use);
    const double total = split.falsely + split.truly + split.unclear;
    if (total <= 0) continue;
    cost.falsely += weight * split.falsely / total;
    cost.truly += weight * split.truly / total;
    cost.unclear += weight * split.unclear / total;
  }
  return cost.unclear > cost.falsely + cost.truly ? Verdict::contended
                                                  : verdict_of(cost.falsely, cost.truly);
}

}  // namespace lw
