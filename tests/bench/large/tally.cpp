// The last unit, and the only one that knows the variable.
#include <cstdint>

namespace {

struct alignas(64) Tally {
  uint64_t left;
  uint64_t right;
} tally;

}  // namespace

uint64_t* counter_of(int side) {
  return side == 0 ? &tally.left : &tally.right;
}
