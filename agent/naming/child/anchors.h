#pragma once

#include <map>
#include <vector>

#include "naming/child/data_flow.h"
#include "naming/child/locals.h"
#include "naming/child/sighting.h"

namespace lw::naming {

// Ties a value to a local variable.
struct Anchor {
  const Residence* residence = nullptr;
  Piece piece;  // a word of the variable, or where some of its bytes are

  // What it says about the bytes at `distance` from the piece's value.
  [[nodiscard]] std::optional<Sighting> sighting(const Value& distance, unsigned size) const;
};

// Those of the variables that are in scope just before the instruction at `address`.
std::vector<Anchor> anchors_at(Binary& binary, uint64_t address, Machine& machine);
std::vector<Anchor> anchors_at(DataFlow& flow, uint64_t address);

// Those for the words that variables hold anywhere in a block. Optimized code goes on using a
// pointer long after its variable has ended.
std::vector<Anchor> anchors_in(DataFlow& flow, size_t block);

}  // namespace lw::naming
