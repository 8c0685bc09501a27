#include "naming/child/object_names.h"

#include <algorithm>

#include "naming/child/tracer.h"
#include "naming/child/types.h"

namespace lw::naming {
namespace {

constexpr size_t kMaxLevels = 8;
constexpr int kMaxTailCalls = 2;

// The functions that have left the stack between a branch and the function `goal`, innermost
// first. Nothing unless there is exactly one way, as each may have changed the arguments.
std::optional<std::vector<Level>> way_to(const DataFlow& goal, const Level& from, int tail_calls) {
  Binary& binary = from.flow->binary();
  decode::Instruction branch;
  if (!decode_at(binary, from.instruction, branch) || !branch.is_branch()) return std::nullopt;
  const Callee callee = from.flow->before(from.instruction).target_of(branch);
  const bool imported = callee.address == 0;
  Binary& home = imported ? goal.binary() : binary;
  const std::vector<uint64_t> entries =
      imported ? home.symbols(STT_FUNC).exported(callee.symbol) : std::vector{callee.address};
  if (&home == &goal.binary() && std::ranges::contains(entries, goal.entry())) {
    return std::vector<Level>();
  }
  const auto between =
      entries.empty() || tail_calls == 0 ? nullptr : DataFlow::around(home, entries.front());
  if (!between) return std::nullopt;
  std::optional<std::vector<Level>> found;
  for (const uint64_t jump : between->control().tail_calls()) {
    if (!between->control().block_at(jump)) continue;
    auto way = way_to(goal, {between, jump}, tail_calls - 1);
    if (!way) continue;
    if (found) return std::nullopt;
    found = std::move(way);
    found->push_back({between, jump});
  }
  return found;
}

std::vector<Level> with_callers(const Level& innermost, const std::vector<Activation>& stack) {
  std::vector<Level> levels = {innermost};
  for (size_t outer = 1; outer < stack.size() && levels.size() < kMaxLevels; ++outer) {
    const auto flow = DataFlow::around(*stack[outer].binary, stack[outer].state_at);
    if (!flow) break;
    const Level caller{flow, *flow->control().instruction_at(stack[outer].state_at)};
    const auto between = way_to(*levels.back().flow, caller, kMaxTailCalls);
    if (!between) break;
    levels.insert(levels.end(), between->begin(), between->end());
    levels.push_back(caller);
  }
  return levels;
}

// By the actual values of the variables on the stack, for where the code cannot be followed.
Sightings around_address(const Access& access, std::vector<Activation>& stack) {
  Sightings found;
  for (Activation& call : stack) {
    for (const Anchor& anchor : anchors_at(*call.binary, call.state_at, call)) {
      // Until a variable with a fixed place is assigned, it has what an earlier call left there.
      const Residence& residence = *anchor.residence;
      if (residence.fixed && !anchor.piece.in_memory &&
          residence.variable.tag() != DW_TAG_formal_parameter) {
        continue;
      }
      auto seen = anchor.sighting(Value::number(access.address) - anchor.piece.value, access.size);
      if (!seen || seen->path.fit != Fit::exact) continue;
      // Any address is some element of an array whose end is not known.
      const bool bounded = !seen->pointer || (access.address - anchor.piece.value.constant <
                                              size_of(completed(seen->path.root)));
      if (bounded) found.push_back(std::move(*seen));
    }
  }
  return agreeing(std::move(found));
}

bool tells(const Sightings& sightings) {
  return std::ranges::any_of(sightings, is_telling);
}

}  // namespace

// Where the code alone gives a good name, that stands, so that objects of one type have the same
// names whether or not a stack was taken for them.
DataName name_object(const Access& access, std::vector<Activation>& stack) {
  Sightings seen;
  const Level level{DataFlow::around(*access.binary, access.instruction), access.instruction};
  if (level.flow && level.flow->control().instruction_at(level.instruction) == level.instruction) {
    seen = Tracer({level}).sightings();
    if (stack.size() > 1) {
      Sightings wider = Tracer(with_callers(level, stack)).sightings();
      if (!tells(seen) || name_of(wider).text == name_of(seen).text) seen = std::move(wider);
    }
  }
  DataName name = name_of(seen);
  if (tells(seen)) return name;
  const Sightings actual = around_address(access, stack);
  const bool better =
      name.text.empty() || (tells(actual) && contains(actual.front().path, seen.front().path));
  return better ? name_of(actual) : name;
}

}  // namespace lw::naming
