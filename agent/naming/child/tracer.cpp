#include "naming/child/tracer.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "naming/child/types.h"
#include "naming/child/word.h"

namespace lw::naming {
namespace {

constexpr int kMaxTraceWork = 300;
constexpr int kMaxLoads = 8;
constexpr int kMaxDominators = 128;
constexpr size_t kMaxSightings = 64;
constexpr size_t kMaxLoopValues = 256;
constexpr size_t kMaxAccessorBlocks = 12;

void add(Sightings& found, std::optional<Sighting> sighting, int doubt) {
  if (!sighting || found.size() >= kMaxSightings) return;
  sighting->doubt += doubt;
  const auto repeats = [&](const Sighting& known) {
    return known.pointer && sighting->pointer && known.pointer->variable &&
           known.pointer->variable == sighting->pointer->variable &&
           is_same_field(known, *sighting);
  };
  if (std::ranges::none_of(found, repeats)) found.push_back(std::move(*sighting));
}

// `value`, plus any multiple of `step`.
Value widened(const Value& value, uint64_t step) {
  const Value index = Value::of(kAnyIndex);
  const uint64_t stride = std::gcd((index * value.factor_of(kAnyIndex)).stride(), step);
  return value.with(kAnyIndex, {}) + index * static_cast<int64_t>(stride);
}

// If `value` is the loop variable `merge` plus something, on every way through the loop, a number
// that divides all that is added.
std::optional<uint64_t> step_of(const DataFlow& flow, Unknown merge, const Value& value) {
  uint64_t step = 0;
  std::set<Unknown> seen = {merge};
  bool returns = false;
  for (std::vector<const Value*> open = {&value}; !open.empty();) {
    const Value& next = *open.back();
    open.pop_back();
    const auto base = std::ranges::find_if(next.terms, [&](const Term& term) {
      return term.factor == 1 && term.unknown >= merge &&
             flow.origin(term.unknown).kind == Origin::Kind::merge;
    });
    if (base == next.terms.end() || seen.size() > kMaxLoopValues) return std::nullopt;
    const Value added = next.with(base->unknown, {});
    step = std::gcd(step, (added + Value::of(kImage) * added.constant).stride());
    returns |= base->unknown == merge;
    if (!seen.insert(base->unknown).second) continue;
    for (const Incoming& way : flow.origin(base->unknown).incoming) open.push_back(&way.value);
  }
  return returns ? std::optional(step) : std::nullopt;
}

// Null pointers and fresh allocations say nothing against what the other ways bring.
bool is_silent(const DataFlow& flow, const Value& address) {
  const Value base = address.with(kAnyIndex, {});
  return base.is_constant() || (base.terms.size() == 1 &&
                                flow.origin(base.terms[0].unknown).kind == Origin::Kind::result);
}

}  // namespace

Tracer::Tracer(const std::vector<Level>& levels) : instruction_(levels.front().instruction) {
  Call* callee = nullptr;
  for (const Level& level : levels) {
    Call& call = calls_.emplace_back(Call{level.flow});
    if (callee) *callee = {callee->flow, &call, level.instruction};
    callee = &call;
  }
}

Sightings Tracer::sightings() {
  const auto& flow = calls_.front().flow;
  const uint64_t at = instruction_;
  decode::Instruction instruction;
  const ZydisDecodedOperand* memory =
      decode_at(flow->binary(), at, instruction) ? instruction.memory() : nullptr;
  const auto address = memory ? flow->before(at).address_of(instruction, *memory) : std::nullopt;
  return address ? agreeing(trace({&calls_.front(), at, *address, memory->size / 8U}))
                 : Sightings();
}

Sightings Tracer::trace(const Goal& goal) {
  Sightings found;
  if (++work_ > kMaxTraceWork || goal.loads > kMaxLoads) return found;
  const DataFlow& flow = *goal.call->flow;
  const auto settled = [&] { return std::ranges::any_of(found, is_telling); };
  add_locals(goal, found);
  add_static(goal, found);
  if (goal.loads > 0 && settled()) return found;
  for (const Term& term : goal.address.terms) {
    if (term.factor != 1) continue;
    const Origin::Kind kind = flow.origin(term.unknown).kind;
    if (kind == Origin::Kind::load) add_loaded(goal, term.unknown, found);
    if (kind == Origin::Kind::result) add_returned(goal, term.unknown, found);
  }
  add_passed(goal, found);
  for (const Term& term : goal.address.terms | std::views::reverse) {
    if (flow.origin(term.unknown).kind != Origin::Kind::merge || settled()) continue;
    // An index needs following only where it is not counted in elements.
    if (term.factor != 1 && !found.empty()) continue;
    for (Sighting& common : common_to_all_ways(goal, term)) add(found, std::move(common), 1);
  }
  return found;
}

// A variable counts only if the code cannot get here without passing it: elsewhere, the same
// pointer may have been cast to something else.
void Tracer::add_locals(const Goal& goal, Sightings& found) {
  DataFlow& flow = *goal.call->flow;
  const auto match = [&](const std::vector<Anchor>& anchors, int doubt) {
    for (const Anchor& anchor : anchors) {
      const auto distance = goal.address.past(anchor.piece.value);
      if (distance) add(found, anchor.sighting(*distance, goal.size), doubt);
    }
  };
  match(anchors_at(flow, goal.at), 0);
  size_t block = flow.control().block_at(goal.at).value_or(0);
  for (int steps = 0; steps < kMaxDominators; ++steps) {
    const auto [known, fresh] = goal.call->anchors.try_emplace(block);
    if (fresh) known->second = anchors_in(flow, block);
    match(known->second, 1);
    if (block == 0) break;
    block = flow.control().blocks()[block].dominator;
  }
}

void Tracer::add_static(const Goal& goal, Sightings& found) {
  Binary& binary = goal.call->flow->binary();
  const ElfFile& file = binary.file();
  Value address = goal.address;
  // A shared library reaches its thread-locals in ways that cancel the thread pointer.
  if (const auto size = file.tls_block_size(); size && address.factor_of(kThread) == 1) {
    address = address.with(kThread, Value::of(kTlsBlock) + Value::number(*size));
  }
  const bool thread = address.factor_of(kTlsBlock) == 1;
  const auto at = static_cast<uint64_t>(address.constant);
  const bool absolute = file.header().e_type == ET_EXEC && at >= file.lowest_address() &&
                        !std::ranges::contains(address.terms, 1, &Term::factor);
  // Had a global itself been accessed, its address would have named it.
  if (!thread && (goal.loads == 0 || (address.factor_of(kImage) != 1 && !absolute))) return;
  const Symbol* symbol = binary.symbols(thread ? STT_TLS : STT_OBJECT).at(at);
  if (!symbol || !binary.debug_info()) return;
  const Variable variable = binary.debug_info()->variable_at(at, thread, symbol);
  const Reach reach{static_cast<int64_t>(at - variable.address), goal.size,
                    address.with(thread ? kTlsBlock : kImage, {}).stride()};
  Sighting sighting{.path = locate(variable.die.type(), reach),
                    .storage = thread ? Sighting::Storage::thread : Sighting::Storage::global,
                    .variable = variable.die};
  if (sighting.path.fit != Fit::none) found.insert(found.begin(), std::move(sighting));
}

void Tracer::add_loaded(const Goal& goal, Unknown pointer, Sightings& found) {
  const Origin& origin = goal.call->flow->origin(pointer);
  const Goal word{goal.call, origin.at, origin.address, kWord, goal.loads + 1};
  for (const Sighting& holder : agreeing(trace(word))) {
    add(found, behind(holder, goal.address.with(pointer, {}), goal.size), 1);
  }
}

void Tracer::add_returned(const Goal& goal, Unknown pointer, Sightings& found) {
  Binary& binary = goal.call->flow->binary();
  const Origin& origin = goal.call->flow->origin(pointer);
  const Die type = binary.function_at(origin.callee).type();
  // C++ returns some small classes in memory, with their address in the register.
  if (!is_pointer(type) && !(language_of(type) == "rust" && size_of(type) == kWord)) return;
  const Value offset = goal.address.with(pointer, {});
  const auto declared = behind({.path = locate(type, {0, kWord})}, offset, goal.size);
  if (!declared) return;
  add(found, declared, 1);

  // An accessor that was not inlined, such as operator[], shows which container it reaches into.
  if (goal.loads > 0 && is_telling(*declared)) return;
  const auto callee = DataFlow::around(binary, origin.callee);
  const auto end = callee ? callee->control().only_return() : std::nullopt;
  if (!end || callee->control().blocks().size() > kMaxAccessorBlocks) return;
  const Value returned = callee->before(*end).state.registers[kRax] + Value{offset.constant};
  Call& call = calls_.emplace_back(Call{callee, goal.call, origin.at});
  const Goal inside{&call, *end, widened(returned, offset.stride()), goal.size, goal.loads};
  for (Sighting& sighting : agreeing(trace(inside))) {
    if (contains(sighting.path, declared->path)) add(found, std::move(sighting), 2);
  }
}

void Tracer::add_passed(const Goal& goal, Sightings& found) {
  Call* caller = goal.call->caller;
  if (!caller) return;
  const uint64_t call = goal.call->called_at;
  const State state = caller->flow->before(call).state;
  Value address{goal.address.constant};
  Value indexes;
  bool passed = false;
  for (const Term& term : goal.address.terms) {
    if (term.unknown < kImage && term.unknown != kRsp) {
      address = address + state.registers[term.unknown] * term.factor;
      passed |= term.factor == 1;
    } else {
      indexes.terms.push_back(term);
    }
  }
  if (!passed) return;
  const Goal outer{caller, call, widened(address, indexes.stride()), goal.size, goal.loads};
  for (Sighting& sighting : agreeing(trace(outer))) add(found, std::move(sighting), 2);
}

Sightings Tracer::common_to_all_ways(const Goal& goal, Term merge) {
  const DataFlow& flow = *goal.call->flow;
  // On coming round to it again, as along a list, only the ways into the loop are left.
  const auto [mark, first] = goal.call->open_merges.insert(merge.unknown);
  uint64_t step = 0;
  std::vector<const Incoming*> ways;
  for (const Incoming& way : flow.origin(merge.unknown).incoming) {
    if (const auto added = step_of(flow, merge.unknown, way.value)) {
      step = std::gcd(step, *added * Value{0, {merge}}.stride());
    } else if (first || way.value.is_constant() || way.value.terms.back().unknown < merge.unknown) {
      ways.push_back(&way);
    }
  }
  std::optional<Sightings> common;
  for (const Incoming* way : ways) {
    Goal earlier = goal;
    earlier.at = way->at;
    earlier.address = widened(goal.address.with(merge.unknown, way->value), step);
    Sightings seen = agreeing(trace(earlier));
    if (seen.empty() && is_silent(flow, earlier.address)) continue;
    if (!common) {
      common = std::move(seen);
      continue;
    }
    std::erase_if(*common, [&](const Sighting& one) {
      return std::ranges::none_of(seen, [&](auto& other) { return is_same_field(one, other); });
    });
    // The type is the same, but not the variable or the pointer.
    for (Sighting& one : *common) one = {std::move(one.path), one.doubt};
    if (common->empty()) break;
  }
  if (first) goal.call->open_merges.erase(mark);
  return common.value_or(Sightings());
}

}  // namespace lw::naming
