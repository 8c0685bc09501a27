#include "naming/child/anchors.h"

#include <algorithm>

#include "naming/child/types.h"
#include "naming/child/word.h"

namespace lw::naming {
namespace {

// Of a variable in memory, how much is searched for pointers.
constexpr uint64_t kMaxSearched = 256;

// Answers DWARF's questions with the unknowns of a function.
class FlowMachine : public Machine {
 public:
  FlowMachine(const Binary& binary, const Executor& executor, uint64_t address)
      : binary_(binary), executor_(executor), address_(address) {}

  std::optional<Value> in_register(Register which) override {
    return which == kRip ? std::nullopt : std::optional(executor_.state.registers[which]);
  }

  std::optional<Value> in_memory(const Value& address) override {
    const auto slot = executor_.slot_of(address);
    const auto& slots = executor_.state.slots;
    return slot && slots.contains(*slot) ? std::optional(slots.at(*slot)) : std::nullopt;
  }

  std::optional<Value> frame_address() override {
    Value on_entry = Value::of(kRsp) + Value{kWord};
    if (executor_.state.registers[kRsp].factor_of(kRsp) == 1 || std::exchange(asked_, true)) {
      return on_entry;
    }
    const CallFrame frame = binary_.call_frame_at(address_);
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    if (!frame || ::dwarf_frame_cfa(frame.get(), &ops, &count) != 0) return on_entry;
    return evaluate_number({ops, count}, *this).value_or(on_entry);
  }

  std::optional<Value> on_entry(Register which) override {
    return which == kRip ? std::nullopt : std::optional(Value::of(which));
  }

 private:
  const Binary& binary_;
  const Executor& executor_;
  uint64_t address_;
  bool asked_ = false;  // a corrupt rule may refer to itself
};

void add_anchors(const Residence& residence, Machine& machine, const std::optional<Value>& base,
                 std::vector<Anchor>& anchors) {
  for (Piece& piece : evaluate(residence.expression, machine, base)) {
    if (piece.size == 0) piece.size = size_of(completed(residence.variable.type()));
    for (uint64_t at = 0; piece.in_memory && at + kWord <= std::min(piece.size, kMaxSearched);
         at += kWord) {
      if (auto word = machine.in_memory(piece.value + Value::number(at))) {
        anchors.push_back({&residence, {piece.offset + at, kWord, false, std::move(*word)}});
      }
    }
    if (piece.in_memory || piece.size == kWord) anchors.push_back({&residence, std::move(piece)});
  }
}

}  // namespace

std::optional<Sighting> Anchor::sighting(const Value& distance, unsigned size) const {
  const auto inside = static_cast<uint64_t>(distance.constant);
  if (piece.in_memory && inside >= piece.size) return std::nullopt;
  const Reach reach =
      piece.in_memory ? Reach{static_cast<int64_t>(piece.offset + inside), size, distance.stride()}
                      : Reach{static_cast<int64_t>(piece.offset), kWord};
  Sighting own{.path = locate(residence->variable.type(), reach),
               .storage = Sighting::Storage::local,
               .variable = residence->variable,
               .function = residence->function};
  if (!piece.in_memory) return behind(own, distance, size);
  // A variable that moves may be a copy, described by where its original is.
  if (!residence->fixed) own.storage = Sighting::Storage::unknown;
  return own.path.fit == Fit::none ? std::nullopt : std::optional(std::move(own));
}

std::vector<Anchor> anchors_at(Binary& binary, uint64_t address, Machine& machine) {
  const Die function = binary.function_at(address);
  const std::optional<Value> base = frame_base(function, address, machine);
  std::vector<Anchor> anchors;
  for (const Residence& residence : residences_in(function)) {
    if (residence.code.contains(address)) add_anchors(residence, machine, base, anchors);
  }
  return anchors;
}

std::vector<Anchor> anchors_at(DataFlow& flow, uint64_t address) {
  const Executor executor = flow.before(address);
  FlowMachine machine(flow.binary(), executor, address);
  return anchors_at(flow.binary(), address, machine);
}

std::vector<Anchor> anchors_in(DataFlow& flow, size_t block) {
  const AddressRange code = flow.control().blocks()[block].code;
  const Die function = flow.binary().function_at(code.start);
  std::map<uint64_t, std::vector<const Residence*>> by_address;
  for (const Residence& residence : residences_in(function)) {
    const AddressRange& range = residence.code;
    // An empty range at the start of a block may belong to the end of the code before it.
    if (range.start >= code.end || (range.end <= code.start && range.start != flow.entry()) ||
        range.end < code.start) {
      continue;
    }
    // A fixed place has its variable's value only once that is assigned.
    const uint64_t at =
        residence.fixed ? std::min(range.end, code.end) - 1 : std::max(range.start, code.start);
    const auto instruction = flow.control().instruction_at(at);
    if (instruction && code.contains(*instruction) && (residence.fixed || *instruction == at)) {
      by_address[*instruction].push_back(&residence);
    }
  }
  std::vector<Anchor> anchors;
  Executor executor = flow.before(code.start);
  uint64_t reached = code.start;
  for (const auto& [address, residences] : by_address) {
    flow.advance(executor, {std::exchange(reached, address), address});
    FlowMachine machine(flow.binary(), executor, address);
    const std::optional<Value> base = frame_base(function, address, machine);
    for (const Residence* residence : residences) add_anchors(*residence, machine, base, anchors);
  }
  // Variables whose scopes do not overlap share their memory.
  std::erase_if(anchors, [](const Anchor& anchor) { return anchor.piece.in_memory; });
  return anchors;
}

}  // namespace lw::naming
