#pragma once

#include <string>
#include <vector>

#include "profile/assess.h"
#include "snapshot/name_book.h"

namespace lw {

inline constexpr size_t kMaxContendedLines = 8192;

// A contended line with the names of its uses.
struct Instance {
  Contention contention;
  std::vector<const Names*> names;  // parallel to the line's uses; null where not known yet
};

// The lines of one type and the same sites: one thing to fix.
struct Problem {
  std::vector<Instance> instances;  // the costliest first
  Verdict verdict = Verdict::contended;
  double weight = 0;
};

// Those that deserve a finding, the costliest first. They point into the profile and the book.
std::vector<Problem> find_problems(const Profile& profile, std::vector<Contention> contended,
                                   NameBook& book, size_t most_lines = kMaxContendedLines);

// Each line as a problem of its own, however little it costs.
std::vector<Problem> list_lines(const std::vector<Contention>& contended, NameBook& book);

void sort_by_cost(std::vector<Contention>& contended);

}  // namespace lw
