#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "bpf/program.h"

// The words of the filter language.
namespace lw::filter {

enum class Type {
  number,
  flags,  // a constant holds if its bits are set, whatever else is
  level,  // constants are ordered by distance from the core
  comm,
  cgroup,
  symbol,
  pod,
  pod_namespace,
};

struct Constant {
  std::string_view name;
  uint64_t value = 0;
  unsigned needs = 0;  // lw_field bits, besides those of its term
};

struct Term {
  std::string_view name;
  Type type = Type::number;
  lw_fact fact = LW_F_IP;
  unsigned shift = 0;  // of its bits in the fact
  unsigned width = 64;
  unsigned needs = 0;  // lw_field bits
  std::span<const Constant> constants;

  [[nodiscard]] uint64_t largest() const { return ~uint64_t{0} >> (64 - width); }
};

std::span<const Term> terms();

}  // namespace lw::filter
