#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "naming/child/layout.h"
#include "naming/child/value.h"
#include "naming/names.h"

namespace lw::naming {

// What one variable or pointer says about some bytes.
struct Sighting {
  enum class Storage : uint8_t { unknown, local, global, thread };

  // Starts with an element where the pointer is to one of several.
  Path path;
  // 0 for a variable that is in scope at the instruction, and more for each step of inference.
  int doubt = 0;
  // Where the path starts: at a variable, or behind a pointer.
  Storage storage = Storage::unknown;
  Die variable;
  Die function;  // of a local
  std::shared_ptr<const Sighting> pointer;
};
using Sightings = std::vector<Sighting>;

// The bytes at `offset` from where `pointer` points, if its type has any there.
std::optional<Sighting> behind(const Sighting& pointer, const Value& offset, unsigned size);

// The surest sighting and those that bear it out, the largest object first. None if two are
// equally sure of different things.
Sightings agreeing(Sightings all);

// Whether the object of `outer` has that of `inner` in it, and they end at the same field.
bool contains(const Path& outer, const Path& inner);
bool is_same_field(const Sighting& one, const Sighting& other);

// Whether it shows a field of one of the user's types that is more than a lock or a wrapper.
bool is_telling(const Sighting& sighting);

// The best name that agreeing sightings give.
DataName name_of(const Sightings& sightings);

}  // namespace lw::naming
