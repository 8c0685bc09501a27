#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "naming/child/die.h"

namespace lw::naming {

// Some bytes of an object.
struct Reach {
  int64_t offset = 0;
  uint64_t size = 0;    // 0 if unknown
  uint64_t stride = 0;  // an unknown multiple of this is added to the offset
};

// From a record to one of its members or bases, or from an array to an element.
struct Step {
  Die record;                     // none for an element
  std::string member;             // empty for a base or an anonymous member
  std::optional<uint64_t> index;  // of an element, if known
  uint64_t element_size = 0;
  Die type;                 // where the step arrives
  uint64_t offset = 0;      // of the bytes in that
  uint64_t in_record = 0;   // and in the record
  bool bytes_only = false;  // the array is a library's raw storage
};

// How well an access agrees with the member that it arrives at; later is better.
enum class Fit : uint8_t {
  none,     // padding, or an opaque type
  partial,  // wider or narrower than the member
  exact,
};

struct Path {
  Die root;
  std::vector<Step> steps;
  Fit fit = Fit::none;

  [[nodiscard]] Die leaf() const { return steps.empty() ? root : steps.back().type; }
};

// The way from an object of `type` down to some of its bytes.
Path locate(const Die& type, Reach reach);

// Whether the type ends in an array that is meant to be indexed past the type's size.
bool has_open_end(const Die& type);

// What the pointer at the end of a path points to.
struct Pointee {
  Die type;  // none for void
  enum class Count : uint8_t { one, unknown, many } count = Count::unknown;
};
std::optional<Pointee> pointee_of(const Path& path);

}  // namespace lw::naming
