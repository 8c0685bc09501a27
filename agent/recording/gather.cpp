#include "recording/gather.h"

#include <absl/strings/escaping.h>

#include <numeric>

#include "decode/recover.h"
#include "snapshot/report.h"

namespace lw::recording {
namespace {

constexpr uint32_t kNone = -1;
// So many lines are judged one by one, as long as they have no more than so many cells.
constexpr size_t kWholeLines = 1024;
constexpr size_t kWholeCells = 16384;
// The costliest lines of each kind are, in any case.
constexpr uint32_t kSpokesmen = 4;
// Where lines are named by their address, two with the same code may be two findings.
constexpr size_t kNamedLines = 8192;
constexpr size_t kNamedSites = 4096;

// A line that may be contended.
struct Candidate {
  double weight = 0;
  uint32_t line = 0;
  uint32_t area = 0;
  uint32_t site = kNone;  // any of its own
  uint32_t kind = 0;      // lines of one kind would end up in one finding
  uint64_t marks = 0;     // a sum of the names that its sites give to their data
};

struct Site {
  uint32_t family = 0;  // a site that shares a line with it, or itself
  uint32_t samples = 0;
  const Sample* example = nullptr;
  uint64_t mark = 0;
  std::string instruction;
};

// A line of the profile.
struct Target {
  uint32_t candidate = 0;
  uint32_t instances = 0;
  bool is_sum = false;
};

// Samples that differ in nothing but their CPUs and amounts.
struct CellKey {
  uint32_t target;
  uint32_t offset;
  uint32_t deed;
  uint32_t thread;
};
struct Cell {
  Amount amount;
  uint64_t latency = 0;
  uint64_t address = 0;
};

class Gatherer {
 public:
  Gatherer(const Log& log, const Replayed& replayed)
      : log_(log), in_(replayed), cpu_words_((in_.cpus.size() + 63) / 64) {}

  void run(NameBook& book, bool show_all, Profile& profile) {
    choose_candidates(show_all);
    if (candidates_.empty()) return;
    find_sites();
    name_sites(book);
    find_kinds();
    size_t whole = in_.means.transfers && !show_all ? kWholeLines : SIZE_MAX;
    while (!fill_cells(choose_targets(whole), whole)) whole /= 8;
    fill(profile);
  }

 private:
  // `visit` gets each sample whose line has an entry, and returns whether to go on. The entries
  // start at 1, so that Sample::kNoLine finds none.
  bool for_each_sample(const Array<uint32_t>& by_line, auto visit) const {
    std::array<std::pair<const Sample*, uint32_t>, 256> chosen;
    for (const Array<Sample>& chunk : log_.chunks()) {
      for (size_t at = 0; at < chunk.size();) {
        // Without a branch, which would be mispredicted for every other sample.
        size_t count = 0;
        for (const size_t end = std::min(at + chosen.size(), chunk.size()); at < end; ++at) {
          const uint32_t entry = by_line[uint32_t(chunk[at].place.line + 1)];
          chosen[count] = {&chunk[at], entry};
          count += entry != kNone;
        }
        for (size_t i = 0; i < count; ++i) {
          if (!visit(*chosen[i].first, chosen[i].second)) return false;
        }
      }
    }
    return true;
  }

  void choose_candidates(bool show_all) {
    Means means = in_.means;
    means.show_all = show_all;
    candidate_of_.assign(in_.lines.size() + 1, kNone);
    for (uint32_t i = 0; i < in_.lines.size(); ++i) {
      const Replayed::LineSum& line = in_.lines[i].value;
      const Signs signs{line.transfers, in_.turns.empty() ? 0 : in_.turns[i].handovers,
                        line.modified, line.several_threads};
      if (!may_be_contended(signs, means)) continue;
      candidate_of_[i + 1] = candidates_.size();
      candidates_.push_back({line.weight, i});
    }
  }

  uint32_t family_of(uint32_t site) {
    uint32_t root = site;
    while (sites_[root].family != root) root = sites_[root].family;
    while (site != root) site = std::exchange(sites_[site].family, root);
    return root;
  }

  void find_sites() {
    sites_.resize(in_.sites);
    for (uint32_t i = 0; i < sites_.size(); ++i) sites_[i].family = i;
    for_each_sample(candidate_of_, [&](const Sample& sample, uint32_t index) {
      const uint32_t number = in_.deeds[sample.what].site;
      Site& site = sites_[number];
      ++site.samples;
      site.example = &sample;
      Candidate& candidate = candidates_[index];
      const uint32_t other = candidate.site == kNone ? number : candidate.site;
      candidate.area = sample.place.area;
      candidate.site = number;
      if (sites_[other].family != site.family) {
        const uint32_t family = family_of(other);
        sites_[family_of(number)].family = family;
      }
      return true;
    });
  }

  // Learns the instruction of each site, and what the code alone says of its data.
  void name_sites(NameBook& book) {
    std::vector<Site*> asked;
    for (Site& site : sites_) {
      if (site.samples && in_.deeds[site.example->what].code.file) asked.push_back(&site);
    }
    std::ranges::stable_sort(asked, std::greater(), &Site::samples);
    asked.erase(asked.begin() + std::min(asked.size(), kNamedSites), asked.end());
    Line nowhere;
    nowhere.place.region = Region::heap;
    const auto names_of = [&](const Site& site) {
      const Sample& sample = *site.example;
      return book.find(nowhere, {.process = in_.threads[in_.actors[sample.who].thread].process,
                                 .code = in_.deeds[sample.what].code,
                                 .address = sample.address});
    };
    wait_for_names(book.missed_by([&] {
      for (const Site* site : asked) names_of(*site);
    }));
    for (Site* site : asked) {
      const Names* names = names_of(*site);
      if (!names) continue;
      has_names_ |= !names->site.function.empty();
      site->instruction = absl::HexStringToBytes(names->instruction);
      if (names->data.text.empty()) continue;
      const size_t hash = std::hash<std::string>()(without_indexes(names->data.text));
      site->mark = 1ULL << hash % 64 | 1ULL << hash / 64 % 64;
    }
    // To leave the book's room to the findings.
    book.sweep();
    book.sweep();
  }

  void find_kinds() {
    if (has_names_) {
      for_each_sample(candidate_of_, [&](const Sample& sample, uint32_t index) {
        candidates_[index].marks |= sites_[in_.deeds[sample.what].site].mark;
        return true;
      });
    }
    Index<std::array<uint64_t, 3>> kinds;
    for (Candidate& candidate : candidates_) {
      const DataPlace& place = in_.areas[candidate.area].place;
      candidate.kind = kinds.add({uint64_t{family_of(candidate.site)} << 8 | uint8_t(place.region),
                                  candidate.marks, reinterpret_cast<uintptr_t>(place.file.get())});
    }
    kinds_ = kinds.size();
  }

  // Returns each line's target, when about so many are to stay whole.
  Array<uint32_t> choose_targets(size_t whole) {
    // The candidates' numbers, with the costliest first as far as that matters.
    Array<uint32_t> order(candidates_.size());
    std::iota(order.begin(), order.end(), 0);
    const auto costlier = [&](uint32_t a, uint32_t b) {
      return std::pair(candidates_[a].weight, b) > std::pair(candidates_[b].weight, a);
    };
    const size_t ranked = std::min(order.size(), has_names_ ? kNamedLines : kWholeLines);
    std::ranges::partial_sort(order, order.begin() + ranked, costlier);

    std::vector<std::array<uint32_t, kSpokesmen>> best(kinds_);
    for (auto& places : best) places.fill(kNone);
    for (uint32_t index : order) {
      for (uint32_t& place : best[candidates_[index].kind]) {
        if (place == kNone || costlier(index, place)) std::swap(index, place);
        if (index == kNone) break;
      }
    }

    Array<uint32_t> target_of(candidate_of_.size(), kNone);
    std::vector<uint32_t> sums(kinds_, kNone);
    targets_.clear();
    for (size_t rank = 0; rank < order.size(); ++rank) {
      const Candidate& candidate = candidates_[order[rank]];
      const Region region = in_.areas[candidate.area].place.region;
      const bool by_address = region == Region::kernel || (has_names_ && region == Region::image);
      const bool is_whole = rank < whole || (by_address && rank < ranked) ||
                            std::ranges::contains(best[candidate.kind], order[rank]);
      uint32_t own = kNone;
      uint32_t& target = is_whole ? own : sums[candidate.kind];
      if (target == kNone) {
        target = targets_.size();
        targets_.push_back({order[rank], 0, !is_whole});
      }
      ++targets_[target].instances;
      target_of[candidate.line + 1] = target;
    }
    return target_of;
  }

  // Gives up, and soon, if the whole lines have too many cells.
  bool fill_cells(const Array<uint32_t>& target_of, size_t whole) {
    cells_ = {};
    cpus_.clear();
    size_t room = whole && whole != SIZE_MAX ? kWholeCells : SIZE_MAX;
    const uint32_t mask = in_.line_size - 1;
    return for_each_sample(target_of, [&](const Sample& sample, uint32_t target) {
      const Replayed::Actor actor = in_.actors[sample.who];
      const uint32_t number =
          cells_.add({target, uint32_t(sample.address) & mask, sample.what, actor.thread});
      Cell& cell = cells_[number].value;
      if (!cell.amount.samples++) [[unlikely]] {
        cell.address = sample.address & ~uint64_t{mask};
        cpus_.resize(cpus_.size() + cpu_words_);
        if (!targets_[target].is_sum && --room == 0) return false;
      }
      cell.amount.weight +=
          in_.weight_of(sample.latency, in_.deeds[sample.what].period | sample.period);
      cell.latency += sample.latency;
      cpus_[number * cpu_words_ + actor.cpu / 64] |= 1ULL << actor.cpu % 64;
      return true;
    });
  }

  [[nodiscard]] Use use_of(const CellKey& key, const Cell& cell, decode::Shape shape) const {
    const Replayed::Deed& deed = in_.deeds[key.deed];
    const Replayed::Thread& thread = in_.threads[key.thread];
    return {.process = thread.process,
            .code = deed.code,
            .ip = deed.ip,
            .address = cell.address,
            .cgroup = thread.cgroup,
            .tid = thread.tid,
            .offset = uint8_t(key.offset),
            .size = uint8_t(std::min<unsigned>(shape.size, in_.line_size - key.offset)),
            .op = shape.op,
            .acquires = shape.acquires,
            .only_checks = shape.only_checks};
  }

  void fill(Profile& profile) {
    std::vector<Line> lines(targets_.size());
    std::vector<std::optional<decode::Shape>> shapes(in_.deeds.size());
    Index<std::array<uint32_t, 4>, uint32_t> uses;
    const uint64_t* cpus = cpus_.data();
    for (const auto& [key, cell] : cells_) {
      const Replayed::Deed& deed = in_.deeds[key.deed];
      std::optional<decode::Shape>& shape = shapes[key.deed];
      if (const std::string& bytes = sites_[deed.site].instruction; !shape) {
        shape = decode::sampled_shape(
            deed.op, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
      }
      Line& line = lines[key.target];
      const uint32_t number = uses.add_once(
          {key.target, key.offset << 8 | shape->op, deed.site, key.thread}, [&](uint32_t& index) {
            index = line.uses.size();
            line.uses.push_back(use_of(key, cell, *shape));
          });
      Use& use = line.uses[uses[number].value];
      line.several_threads |= use.tid != line.uses[0].tid;
      line.count(use, deed.sample_class, cell.amount, cell.latency);
      for (size_t i = 0; i < cpu_words_; ++i) {
        for (uint64_t bits = *cpus++; bits; bits &= bits - 1) {
          use.add_cpu(in_.cpus[64 * i + std::countr_zero(bits)].key);
        }
      }
    }
    for (size_t i = 0; i < lines.size(); ++i) {
      const Candidate& candidate = candidates_[targets_[i].candidate];
      const Replayed::Area& area = in_.areas[candidate.area];
      const uint64_t start = in_.lines[candidate.line].key.start;
      Line& line = lines[i];
      line.instances = targets_[i].instances;
      line.place = area.place;
      line.place.offset += start - area.id.start;
      if (!in_.turns.empty()) static_cast<Turns&>(line) = in_.turns[candidate.line];
      profile.adopt({area.id.process, area.id.file, start}, std::move(line));
    }
  }

  const Log& log_;
  const Replayed& in_;
  size_t cpu_words_;
  Array<uint32_t> candidate_of_;
  Array<Candidate> candidates_;
  std::vector<Site> sites_;
  bool has_names_ = false;
  size_t kinds_ = 0;
  std::vector<Target> targets_;
  Index<CellKey, Cell> cells_;
  Array<uint64_t> cpus_;  // for each cell, a bit for each CPU
};

}  // namespace

void gather(const Log& log, const Replayed& replayed, NameBook& names, bool show_all,
            Profile& profile) {
  for (const Replayed::Thread& thread : replayed.threads) {
    profile.add_to_total(thread.weight);
    profile.add_to_process(thread.process, thread.weight);
  }
  Gatherer(log, replayed).run(names, show_all, profile);
}

}  // namespace lw::recording
