#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "filter/terms.h"
#include "sys/result.h"

namespace lw::filter {

inline constexpr size_t kMaxBytes = 8192;
inline constexpr size_t kMaxComparisons = 64;  // each item of an `in` list is one
inline constexpr size_t kMaxDepth = 32;        // of parentheses and negations

struct Comparison {
  // `!=` is the negation of `equal`.
  enum Op { equal, less, at_most, greater, at_least, any_bit, within };

  const Term* term = nullptr;
  Op op = equal;
  const Constant* constant = nullptr;  // if the value was one
  uint64_t value = 0;
  uint64_t last = 0;  // of `within`, included
  std::string
      name;       // the value of comm, symbol, pod, namespace, and cgroup unless that is a number
  size_t at = 0;  // where the term stands in the text
};

struct Node {
  enum Kind { all, any, negation, leaf };

  Kind kind = all;
  std::vector<Node> children;
  Comparison comparison;
};

// The default keeps every sample.
struct Expression {
  std::string text;
  Node root;
};

// docs/filters.md has the grammar. Every error is a usage error.
Result<Expression> parse(std::string_view text);
// No text at all keeps every sample.
inline Result<Expression> parse_if_any(std::string_view text) {
  return text.empty() ? Expression{} : parse(text);
}

// An error that points at a byte of a filter.
Error error_at(std::string_view text, size_t at, const std::string& what, std::string fix = {});

}  // namespace lw::filter
