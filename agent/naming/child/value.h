#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace lw::naming {

// Stands for a number that is not known. Later unknowns are greater.
using Unknown = uint32_t;

struct Term {
  Unknown unknown = 0;
  int64_t factor = 0;

  auto operator<=>(const Term&) const = default;
};

// A constant plus multiples of unknowns, modulo 2^64. Two addresses computed in different ways
// from the same unknowns differ by a constant, which is how an access is tied to a variable.
struct Value {
  int64_t constant = 0;
  std::vector<Term> terms;  // by unknown; no factor is 0

  static Value of(Unknown unknown) { return {0, {{unknown, 1}}}; }
  static Value number(uint64_t constant) { return {static_cast<int64_t>(constant)}; }

  auto operator<=>(const Value&) const = default;

  [[nodiscard]] bool is_constant() const { return terms.empty(); }
  [[nodiscard]] int64_t factor_of(Unknown unknown) const;
  // The greatest number that divides all that the unknowns add; 0 if there are none.
  [[nodiscard]] uint64_t stride() const;
  // With `replacement` in the place of `unknown`.
  [[nodiscard]] Value with(Unknown unknown, const Value& replacement) const;
  // What this adds to `base`, if it contains all the unknowns of `base` and there are some.
  [[nodiscard]] std::optional<Value> past(const Value& base) const;
};

Value operator+(const Value& left, const Value& right);
Value operator-(const Value& left, const Value& right);
Value operator*(const Value& value, int64_t factor);

}  // namespace lw::naming
