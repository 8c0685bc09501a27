#include "naming/child/value.h"

#include <algorithm>
#include <numeric>

namespace lw::naming {
namespace {

int64_t wrapping_sum(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) + static_cast<uint64_t>(right));
}

int64_t wrapping_product(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) * static_cast<uint64_t>(right));
}

Value tidied(Value value) {
  std::erase_if(value.terms, [](const Term& term) { return term.factor == 0; });
  return value;
}

}  // namespace

Value operator+(const Value& left, const Value& right) {
  Value sum{wrapping_sum(left.constant, right.constant), left.terms};
  for (const Term& term : right.terms) {
    const auto at = std::ranges::lower_bound(sum.terms, term.unknown, {}, &Term::unknown);
    if (at != sum.terms.end() && at->unknown == term.unknown) {
      at->factor = wrapping_sum(at->factor, term.factor);
    } else {
      sum.terms.insert(at, term);
    }
  }
  return tidied(std::move(sum));
}

Value operator*(const Value& value, int64_t factor) {
  Value product{wrapping_product(value.constant, factor), value.terms};
  for (Term& term : product.terms) term.factor = wrapping_product(term.factor, factor);
  return tidied(std::move(product));
}

Value operator-(const Value& left, const Value& right) {
  return left + right * -1;
}

int64_t Value::factor_of(Unknown unknown) const {
  const auto found = std::ranges::find(terms, unknown, &Term::unknown);
  return found == terms.end() ? 0 : found->factor;
}

uint64_t Value::stride() const {
  uint64_t divisor = 0;
  for (const Term& term : terms) {
    const auto factor = static_cast<uint64_t>(term.factor);
    divisor = std::gcd(divisor, term.factor < 0 ? -factor : factor);
  }
  return divisor;
}

Value Value::with(Unknown unknown, const Value& replacement) const {
  return *this + (replacement - of(unknown)) * factor_of(unknown);
}

std::optional<Value> Value::past(const Value& base) const {
  const auto shared = [&](const Term& term) { return factor_of(term.unknown) == term.factor; };
  if (base.is_constant() || !std::ranges::all_of(base.terms, shared)) return std::nullopt;
  return *this - base;
}

}  // namespace lw::naming
