#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "naming/child/anchors.h"
#include "naming/child/data_flow.h"
#include "naming/child/sighting.h"

namespace lw::naming {

// A function, and the instruction in it that accesses the memory or leads to the one that does.
struct Level {
  std::shared_ptr<DataFlow> flow;
  uint64_t instruction = 0;
};

// Follows an address back through the code to the things that have a type: variables, the
// pointers that it was loaded from, the functions that returned it and those that passed it.
class Tracer {
 public:
  // Innermost first. Each level calls or jumps to the entry of the one before.
  explicit Tracer(const std::vector<Level>& levels);

  // Those that agree about the memory operand of the innermost instruction.
  Sightings sightings();

 private:
  // One run of a function.
  struct Call {
    std::shared_ptr<DataFlow> flow;
    Call* caller = nullptr;
    uint64_t called_at = 0;
    std::map<size_t, std::vector<Anchor>> anchors;  // by block
    std::set<Unknown> open_merges;
  };

  // Some bytes, as a call sees them at an instruction.
  struct Goal {
    Call* call = nullptr;
    uint64_t at = 0;
    Value address;
    unsigned size = 0;
    int loads = 0;  // how many pointers lie between these bytes and the accessed ones
  };

  Sightings trace(const Goal& goal);
  static void add_locals(const Goal& goal, Sightings& found);
  static void add_static(const Goal& goal, Sightings& found);
  void add_loaded(const Goal& goal, Unknown pointer, Sightings& found);
  void add_returned(const Goal& goal, Unknown pointer, Sightings& found);
  void add_passed(const Goal& goal, Sightings& found);
  Sightings common_to_all_ways(const Goal& goal, Term merge);

  std::deque<Call> calls_;
  uint64_t instruction_;
  int work_ = 0;
};

}  // namespace lw::naming
