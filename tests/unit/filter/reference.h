#pragma once

#include <functional>
#include <random>
#include <string>

#include "filter/compile.h"

// Random filters and samples. Each filter's meaning is worked out from docs/filters.md and the
// bit fields of perf's header, with none of the product's code.
namespace lw::filter::reference {

struct Subject {
  lw_sample sample{};
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::string comm;
  std::string symbol;
  // What data_src was made from.
  std::string level;  // empty if it names none
  bool missed = false;
  bool remote = false;

  [[nodiscard]] lw_task task() const;
};

struct Formula {
  std::string text;
  std::function<bool(const Subject&)> holds;
  int tightness = 3;  // of its outermost joiner: "," "||" "&&" or none
};

// A source with every field, and the cgroups /a and /b.
Origin full_origin();

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Subject subject();
  Formula formula(size_t comparisons);

 private:
  size_t below(size_t count) { return random_() % count; }
  template <typename List>
  const auto& one_of(const List& list) {
    return *std::next(std::begin(list), below(std::size(list)));
  }
  uint64_t number();
  std::string spelled(uint64_t value);
  std::string in_any_case(std::string word);
  Formula of_number(size_t comparisons);
  Formula of_constant();
  Formula of_level();
  Formula of_name();

  std::mt19937_64 random_;
};

}  // namespace lw::filter::reference
