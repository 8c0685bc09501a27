#include "snapshot/problems.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "profile/sharing.h"

namespace lw {
namespace {

using Site = std::pair<const File*, uint64_t>;
using Sites = absl::flat_hash_map<Site, std::vector<size_t>>;  // the problems at each

Site site_of(const Use& use) {
  return {use.code.file.get(), use.code.offset};
}

bool names_object(const Names* names) {
  return names && !(names->data.type.empty() && names->data.variable.empty());
}

// Code that has only a bare pointer or a lock's address takes the name that other code has for the
// same bytes, unless there are several.
void share_names(Instance& instance, NameBook& book) {
  const std::vector<Use>& uses = instance.contention.line->uses;
  const auto bytes = [&](size_t i) { return std::pair(uses[i].offset, uses[i].size); };
  absl::flat_hash_map<decltype(bytes(0)), const DataName*> known;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (!names_object(instance.names[i])) continue;
    const DataName& data = instance.names[i]->data;
    const DataName*& agreed = known.try_emplace(bytes(i), &data).first->second;
    if (agreed && agreed->field != data.field) agreed = nullptr;
  }
  for (size_t i = 0; i < uses.size(); ++i) {
    const Names*& names = instance.names[i];
    const auto other = known.find(bytes(i));
    if (!names || names_object(names) || other == known.end() || !other->second) continue;
    names = book.with_data(*names, *other->second);
  }
}

// What tells objects apart when the same code uses them, as a lock function or a helper does.
struct Marks {
  absl::flat_hash_set<std::string> data;
  absl::flat_hash_set<std::string> callers;
  Region region = Region::unknown;
};

Marks marks_of(const Instance& instance) {
  Marks marks{.region = instance.contention.line->place.region};
  for (const Names* names : instance.names) {
    if (!names) continue;
    const DataName& data = names->data;
    if (names_object(names)) {
      const bool only_symbol = data.type.empty() && !data.variable.empty();
      marks.data.insert(only_symbol ? data.variable : without_indexes(data.text));
    }
    if (!names->callers.empty()) {
      marks.callers.insert(names->site.function + " " + names->callers[0].function);
    }
  }
  return marks;
}

bool overlap(const absl::flat_hash_set<std::string>& a, const absl::flat_hash_set<std::string>& b) {
  return std::ranges::any_of(a, [&](const std::string& mark) { return b.contains(mark); });
}

bool are_alike(const Marks& a, const Marks& b) {
  if (!a.data.empty() && !b.data.empty()) return overlap(a.data, b.data);
  if (a.region != b.region) return false;
  return a.callers.empty() || b.callers.empty() || overlap(a.callers, b.callers);
}

// Where a library function makes the access, only a stack tells what the object is, and only a few
// of many lines are ever watched. If those agree, they name the others that the same code uses.
void lend_names(Problem& problem, const std::function<bool(const Site&)>& is_only_one_there) {
  struct Lender {
    const Names* names = nullptr;
    unsigned lines = 0;
    bool disputed = false;
  };
  absl::flat_hash_map<std::pair<Site, unsigned>, Lender> lenders;
  for (const auto& [contention, names] : problem.instances) {
    absl::flat_hash_set<std::pair<Site, unsigned>> counted;
    for (size_t i = 0; i < names.size(); ++i) {
      if (!names[i] || names[i]->data.type.empty() || !names[i]->data.variable.empty()) continue;
      const Use& use = contention.line->uses[i];
      const std::pair key(site_of(use), unsigned{use.offset});
      Lender& lender = lenders[key];
      lender.disputed |= lender.names && lender.names->data.text != names[i]->data.text;
      lender.lines += counted.insert(key).second;
      if (!lender.names) lender.names = names[i];
    }
  }
  for (auto& [contention, names] : problem.instances) {
    for (size_t i = 0; i < names.size(); ++i) {
      const Use& use = contention.line->uses[i];
      const auto lender = lenders.find({site_of(use), use.offset});
      if (names_object(names[i]) || lender == lenders.end()) continue;
      if (lender->second.lines >= 2 && !lender->second.disputed &&
          is_only_one_there(site_of(use))) {
        names[i] = lender->second.names;
      }
    }
  }
}

// Lines that watchpoints have seen are fully known, so they speak for those merely sampled.
Verdict verdict_of(const Problem& problem) {
  const bool any_watched = std::ranges::any_of(problem.instances, [](const Instance& instance) {
    return instance.contention.basis == Basis::watchpoints;
  });
  double falsely = 0;
  double truly = 0;
  for (const auto& [contention, names] : problem.instances) {
    if (contention.verdict == Verdict::contended) continue;
    if (any_watched && contention.basis != Basis::watchpoints) continue;
    const double samples = double(contention.line->amount.samples + 1) /
                           (contention.verdict == Verdict::mixed ? 2 : 1);
    if (contention.verdict != Verdict::true_sharing) falsely += samples;
    if (contention.verdict != Verdict::false_sharing) truly += samples;
  }
  return lw::verdict_of(falsely, truly);
}

Instance named(const Contention& contention, NameBook& book) {
  Instance instance{contention};
  const Line& line = *contention.line;
  instance.names.reserve(line.uses.size());
  for (const Use& use : line.uses) instance.names.push_back(book.find(line, use));
  share_names(instance, book);
  return instance;
}

}  // namespace

void sort_by_cost(std::vector<Contention>& contended) {
  std::ranges::sort(contended, std::greater(), [](const Contention& contention) {
    const Line& line = *contention.line;
    return std::tuple(line.instances == 1, line.amount.weight, line.amount.samples,
                      contention.id.start);
  });
}

std::vector<Problem> list_lines(const std::vector<Contention>& contended, NameBook& book) {
  std::vector<Problem> problems;
  problems.reserve(contended.size());
  for (const Contention& contention : contended) {
    problems.push_back(
        {{named(contention, book)}, contention.verdict, contention.line->amount.weight});
  }
  return problems;
}

std::vector<Problem> find_problems(const Profile& profile, std::vector<Contention> contended,
                                   NameBook& book, size_t most_lines) {
  sort_by_cost(contended);
  contended.resize(std::min(contended.size(), most_lines));

  std::vector<Problem> problems;
  std::vector<Marks> marks;
  Sites by_site;
  for (const Contention& contention : contended) {
    Instance instance = named(contention, book);
    const std::vector<Use>& uses = contention.line->uses;
    Marks own = marks_of(instance);

    size_t index = problems.size();
    for (const Use& use : uses) {
      for (const size_t other : by_site[site_of(use)]) {
        if (other < index && are_alike(own, marks[other])) index = other;
      }
    }
    if (index == problems.size()) {
      problems.emplace_back();
      marks.emplace_back();
    }
    if (marks[index].data.empty()) marks[index] = std::move(own);
    for (const Use& use : uses) {
      std::vector<size_t>& others = by_site[site_of(use)];
      if (std::ranges::find(others, index) == others.end()) others.push_back(index);
    }
    problems[index].weight += contention.line->amount.weight;
    problems[index].instances.push_back(std::move(instance));
  }

  std::erase_if(problems, [&](const Problem& problem) {
    std::vector<Contention> instances;
    instances.reserve(problem.instances.size());
    for (const Instance& instance : problem.instances) instances.push_back(instance.contention);
    return !is_finding(profile, instances);
  });
  for (Problem& problem : problems) {
    problem.verdict = verdict_of(problem);
    const Region region = problem.instances[0].contention.line->place.region;
    lend_names(problem, [&](const Site& site) {
      return std::ranges::count(by_site.at(site), region,
                                [&](size_t index) { return marks[index].region; }) == 1;
    });
  }
  std::ranges::stable_sort(problems, std::greater(), &Problem::weight);
  return problems;
}

}  // namespace lw
