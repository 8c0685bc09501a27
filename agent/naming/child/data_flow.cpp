#include "naming/child/data_flow.h"

#include <algorithm>

namespace lw::naming {
namespace {

constexpr int kMaxPasses = 24;
constexpr size_t kMaxKnown = 32;

// Null for a stack slot whose content is not known.
template <typename AnyState>
auto* held(AnyState& state, const StackSlot& holder) {
  if (holder.first == kAnyIndex) return &state.registers[holder.second];
  const auto slot = state.slots.find(holder);
  return slot == state.slots.end() ? nullptr : &slot->second;
}

std::vector<StackSlot> holders_of(const State& state) {
  std::vector<StackSlot> holders;
  holders.reserve(kRip + state.slots.size());
  for (int index = 0; index < kRip; ++index) holders.emplace_back(kAnyIndex, index);
  for (const auto& [slot, value] : state.slots) holders.push_back(slot);
  return holders;
}

State state_on_entry() {
  State state;
  for (Unknown index = 0; index < kRip; ++index) state.registers[index] = Value::of(index);
  return state;
}

}  // namespace

std::shared_ptr<DataFlow> DataFlow::around(Binary& binary, uint64_t address) {
  static std::map<std::pair<const Binary*, uint64_t>, std::shared_ptr<DataFlow>> known;
  const GElf_Ehdr& header = binary.file().header();
  if (header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64) return nullptr;
  const std::vector<AddressRange> ranges = binary.function_ranges(address);
  if (ranges.empty()) return nullptr;
  if (known.size() > kMaxKnown) known.clear();
  std::shared_ptr<DataFlow>& flow = known[{&binary, ranges.front().start}];
  if (!flow) flow = std::make_shared<DataFlow>(binary, ranges);
  return flow->covers(address) ? flow : nullptr;
}

// Each pass assumes that loops change only what earlier passes saw them change.
DataFlow::DataFlow(Binary& binary, const std::vector<AddressRange>& ranges)
    : binary_(binary), control_(binary, ranges), loop_variables_(control_.blocks().size()) {
  for (int pass = 0; pass < kMaxPasses && !settled_; ++pass) {
    run_blocks();
    settled_ = !find_loop_variables();
  }
  ends_ = {};
}

void DataFlow::run_blocks() {
  origins_.assign(kFirstFresh, {});
  starts_.clear();
  ends_.clear();
  for (const Block& block : control_.blocks()) {
    starts_.push_back(merged(starts_.size()));
    Executor executor(binary_, origins_, starts_.back());
    advance(executor, block.code);
    ends_.push_back(std::move(executor.state));
  }
}

// Code does not use what a call has left, so that can only come along a way that is never taken.
bool DataFlow::is_lost(const Value& value) const {
  return value.terms.size() == 1 && origins_[value.terms[0].unknown].kind == Origin::Kind::lost;
}

State DataFlow::merged(size_t block) {
  static const State kOnEntry = state_on_entry();
  const std::vector<Block>& blocks = control_.blocks();
  std::vector<std::pair<const State*, uint64_t>> ways;
  if (block == 0) ways.emplace_back(&kOnEntry, entry());
  for (const size_t from : blocks[block].from) {
    if (from < block) ways.emplace_back(&ends_[from], blocks[from].last);
  }
  Executor executor(binary_, origins_, *ways.front().first);
  State& state = executor.state;
  state.next_unknown = origins_.size();
  if (ways.size() == 1 && loop_variables_[block].empty()) return std::move(state);

  for (const Holder& holder : holders_of(state)) {
    if (!std::ranges::all_of(ways, [&](const auto& way) { return held(*way.first, holder); })) {
      state.slots.erase(holder);
      continue;
    }
    std::vector<Incoming> incoming;
    for (const auto& [before, at] : ways) {
      const Value& value = *held(*before, holder);
      if (!is_lost(value) &&
          std::ranges::find(incoming, value, &Incoming::value) == incoming.end()) {
        incoming.push_back({value, at});
      }
    }
    if (incoming.size() > 1 || loop_variables_[block].contains(holder)) {
      const auto kind =
          holder == Holder(kAnyIndex, kRsp) ? Origin::Kind::frame : Origin::Kind::merge;
      *held(state, holder) =
          executor.fresh({kind, blocks[block].code.start, {}, 0, std::move(incoming)});
    } else if (!incoming.empty()) {
      *held(state, holder) = incoming.front().value;
    }
  }
  return std::move(state);
}

// Also completes the origins of those already known with what comes round the loop.
bool DataFlow::find_loop_variables() {
  bool found = false;
  const std::vector<Block>& blocks = control_.blocks();
  for (size_t block = 0; block < blocks.size(); ++block) {
    for (const size_t from : blocks[block].from) {
      if (from < block) continue;
      for (const Holder& holder : holders_of(starts_[block])) {
        const Value& assumed = *held(starts_[block], holder);
        const Value* actual = held(ends_[from], holder);
        if (actual && (*actual == assumed || is_lost(*actual))) continue;
        if (loop_variables_[block].insert(holder).second) {
          found = true;
        } else if (!found) {
          origins_[assumed.terms.front().unknown].incoming.push_back(
              {actual ? *actual : Value::of(kAnyIndex), blocks[from].last});
        }
      }
    }
  }
  return found;
}

void DataFlow::advance(Executor& executor, AddressRange code) const {
  decode::Instruction instruction;
  for (uint64_t at = code.start; at < code.end && decode_at(binary_, at, instruction);
       at = instruction.end()) {
    executor.run(instruction);
  }
}

Executor DataFlow::before(uint64_t address) {
  const size_t block = control_.block_at(address).value_or(0);
  Executor executor(binary_, origins_, starts_[block]);
  const AddressRange& code = control_.blocks()[block].code;
  advance(executor, {code.start, std::min(address, code.end)});
  return executor;
}

}  // namespace lw::naming
