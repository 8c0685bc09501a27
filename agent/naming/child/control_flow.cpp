#include "naming/child/control_flow.h"

#include <algorithm>
#include <set>

#include "naming/child/linkage.h"

namespace lw::naming {
namespace {

constexpr size_t kMaxInstructions = 60'000;

struct Outline {
  uint64_t end = 0;
  std::optional<uint64_t> target;
  bool goes_on = true;
  bool jumps = false;
  bool computed = false;  // the target is in a register or a table
  bool returns = false;
  bool pops = false;
  bool filler = false;
};
using Outlines = std::map<uint64_t, Outline>;

Outline outline_of(Binary& binary, const decode::Instruction& instruction) {
  const ZydisMnemonic mnemonic = instruction.info.mnemonic;
  Outline outline{.end = instruction.end()};
  outline.pops = mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_LEAVE;
  outline.filler = mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3;
  if (mnemonic == ZYDIS_MNEMONIC_JMP || instruction.is_conditional_jump()) {
    const ZydisDecodedOperand& operand = instruction.operands[0];
    const ZydisDecodedOperand* memory = instruction.memory();
    outline.jumps = true;
    outline.goes_on = mnemonic != ZYDIS_MNEMONIC_JMP;
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      outline.target = outline.end + operand.imm.value.u;
    } else {
      outline.computed = !memory || memory->mem.index != ZYDIS_REGISTER_NONE;
    }
  } else if (mnemonic == ZYDIS_MNEMONIC_CALL) {
    outline.goes_on = !never_returns(binary, callee_of(binary, instruction));
  } else {
    outline.returns = mnemonic == ZYDIS_MNEMONIC_RET;
    outline.goes_on =
        !outline.returns && mnemonic != ZYDIS_MNEMONIC_UD2 && mnemonic != ZYDIS_MNEMONIC_INT3;
  }
  return outline;
}

Outlines read_code(Binary& binary, const std::vector<AddressRange>& ranges) {
  Outlines outlines;
  size_t count = 0;
  decode::Instruction instruction;
  for (const AddressRange& range : ranges) {
    for (uint64_t at = range.start; at < range.end && decode_at(binary, at, instruction);
         at = instruction.end()) {
      if (++count > kMaxInstructions) return {};
      outlines.emplace(at, outline_of(binary, instruction));
    }
  }
  return outlines;
}

struct Node {
  Block block;
  std::vector<size_t> to;
  bool pops = false;
  bool seen = false;
};

std::vector<Node> cut_into_blocks(const Outlines& outlines, uint64_t entry) {
  std::set<uint64_t> targets = {entry};
  for (const auto& [at, outline] : outlines) targets.insert(outline.target.value_or(entry));
  std::vector<Node> nodes;
  const Outline* previous = nullptr;
  for (const auto& [at, outline] : outlines) {
    const bool follows = previous && previous->goes_on && previous->end == at;
    if (!follows && outline.filler && !targets.contains(at)) continue;
    if (!follows || previous->jumps || targets.contains(at)) nodes.push_back({{{at}}});
    Node& node = nodes.back();
    node.block.code.end = outline.end;
    node.block.last = at;
    node.pops |= outline.pops;
    previous = &outline;
  }
  return nodes;
}

// The nodes not seen before that `start` leads to, each after those that it leads to.
std::vector<size_t> visit(std::vector<Node>& nodes, size_t start) {
  std::vector<size_t> finished;
  std::vector<std::pair<size_t, size_t>> path = {{start, 0}};
  nodes[start].seen = true;
  while (!path.empty()) {
    auto& [node, edge] = path.back();
    if (edge == nodes[node].to.size()) {
      finished.push_back(node);
      path.pop_back();
    } else if (const size_t next = nodes[node].to[edge++]; !std::exchange(nodes[next].seen, true)) {
      path.emplace_back(next, 0);
    }
  }
  return finished;
}

// Jump tables are not read. They lead to one more node, and that to whatever nothing else does.
std::vector<size_t> link(std::vector<Node>& nodes, const Outlines& outlines, uint64_t entry) {
  std::map<uint64_t, size_t> by_start;
  for (const Node& node : nodes) by_start.emplace(node.block.code.start, by_start.size());
  const size_t tables = nodes.size();
  nodes.emplace_back();
  for (const auto& [start, index] : by_start) {
    Node& node = nodes[index];
    const Outline& last = outlines.at(node.block.last);
    for (const auto& next : {last.target, last.goes_on ? std::optional(last.end) : std::nullopt}) {
      if (next && by_start.contains(*next)) node.to.push_back(by_start[*next]);
    }
    // After an epilogue it is a tail call.
    if (last.computed && !node.pops) {
      node.to.push_back(tables);
      nodes[tables].block.last = node.block.last;
    }
  }
  visit(nodes, by_start[entry]);
  for (size_t index = 0; index < tables; ++index) {
    if (nodes[index].seen) continue;
    nodes[tables].to.push_back(index);
    visit(nodes, index);
  }
  for (Node& node : nodes) node.seen = false;
  std::vector<size_t> order = visit(nodes, by_start[entry]);
  std::ranges::reverse(order);
  return order;
}

}  // namespace

ControlFlow::ControlFlow(Binary& binary, const std::vector<AddressRange>& ranges) {
  const Outlines outlines = read_code(binary, ranges);
  if (outlines.empty() || !outlines.contains(ranges.front().start)) return;
  for (const auto& [at, outline] : outlines) {
    instructions_.push_back(at);
    if (outline.returns) returns_.push_back(at);
    if (outline.jumps && !outline.computed && !outlines.contains(outline.target.value_or(0))) {
      tail_calls_.push_back(at);
    }
  }
  std::vector<Node> nodes = cut_into_blocks(outlines, ranges.front().start);
  const std::vector<size_t> order = link(nodes, outlines, ranges.front().start);
  std::vector<size_t> position(nodes.size());
  for (const size_t node : order) {
    position[node] = blocks_.size();
    by_start_.emplace(nodes[node].block.code.start, blocks_.size());
    blocks_.push_back(nodes[node].block);
  }
  for (const size_t node : order) {
    for (const size_t next : nodes[node].to) blocks_[position[next]].from.push_back(position[node]);
  }
  find_dominators();
}

// Edges that go back change nothing, unless a loop has two entries.
void ControlFlow::find_dominators() {
  for (size_t index = 1; index < blocks_.size(); ++index) {
    size_t common = blocks_[index].from.front();
    for (size_t other : blocks_[index].from) {
      while (other < index && other != common) {
        size_t& later = other > common ? other : common;
        later = blocks_[later].dominator;
      }
    }
    blocks_[index].dominator = common;
  }
}

std::optional<uint64_t> ControlFlow::only_return() const {
  if (returns_.size() != 1 || !tail_calls_.empty() || !block_at(returns_.front()))
    return std::nullopt;
  return returns_.front();
}

std::optional<size_t> ControlFlow::block_at(uint64_t address) const {
  auto after = by_start_.upper_bound(address);
  if (after == by_start_.begin()) return std::nullopt;
  if (!blocks_[(--after)->second].code.contains(address)) return std::nullopt;
  return after->second;
}

std::optional<uint64_t> ControlFlow::instruction_at(uint64_t address) const {
  if (!block_at(address)) return std::nullopt;
  return std::ranges::upper_bound(instructions_, address)[-1];
}

}  // namespace lw::naming
