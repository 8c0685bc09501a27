#include "naming/child/expression.h"

#include <algorithm>

namespace lw::naming {
namespace {

constexpr size_t kMaxOperations = 256;

// Evaluates the operations between two DW_OP_pieces.
class Evaluator {
 public:
  Evaluator(Machine& machine, const std::optional<Value>& frame_base)
      : machine_(machine), frame_base_(frame_base) {}

  std::optional<Piece> run(std::span<const Dwarf_Op> ops) {
    for (const Dwarf_Op& op : ops) {
      if (!apply(op)) return std::nullopt;
    }
    if (stack_.empty()) return std::nullopt;
    return Piece{.in_memory = in_memory_, .value = stack_.back()};
  }

 private:
  bool push(const std::optional<Value>& value, uint64_t addend = 0) {
    if (value) stack_.push_back(*value + Value::number(addend));
    return value.has_value();
  }

  bool push_register(uint64_t number, uint64_t addend) {
    const Register which = from_dwarf_register(number);
    return which != kNoRegister && push(machine_.in_register(which), addend);
  }

  Value pop() {
    Value top = std::move(stack_.back());
    stack_.pop_back();
    return top;
  }

  bool apply(const Dwarf_Op& op) {
    if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return push(Value(), op.atom - DW_OP_lit0);
    if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return push(Value(), op.number);
    if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
      return push_register(op.atom - DW_OP_breg0, op.number);
    }
    if ((op.atom >= DW_OP_reg0 && op.atom <= DW_OP_reg31) || op.atom == DW_OP_regx) {
      in_memory_ = false;
      return push_register(op.atom == DW_OP_regx ? op.number : op.atom - DW_OP_reg0, 0);
    }
    switch (op.atom) {
      case DW_OP_bregx:
        return push_register(op.number, op.number2);
      case DW_OP_fbreg:
        return push(frame_base_, op.number);
      case DW_OP_call_frame_cfa:
        return push(machine_.frame_address());
      case DW_OP_entry_value:
      case DW_OP_GNU_entry_value: {
        // libdw has checked the block: its length, and where it starts.
        const auto* block = reinterpret_cast<const uint8_t*>(op.number2);
        const Register which =
            op.number == 1 ? from_dwarf_register(*block - DW_OP_reg0) : kNoRegister;
        return which != kNoRegister && push(machine_.on_entry(which));
      }
      case DW_OP_stack_value:
        in_memory_ = false;
        return true;
      case DW_OP_plus_uconst:
        return !stack_.empty() && push(pop(), op.number);
      case DW_OP_deref:
        return !stack_.empty() && push(machine_.in_memory(pop()));
      case DW_OP_dup:
        return !stack_.empty() && push(Value(stack_.back()));
      default:
        return stack_.size() >= 2 && combine(op.atom);
    }
  }

  bool combine(uint8_t atom) {
    const Value right = pop();
    const Value left = pop();
    const bool by_constant = right.is_constant();
    switch (atom) {
      case DW_OP_plus:
        return push(left + right);
      case DW_OP_minus:
        return push(left - right);
      case DW_OP_mul:
        return by_constant && push(left * right.constant);
      case DW_OP_shl:
        return by_constant && push(left * static_cast<int64_t>(1ULL << (right.constant & 63)));
      case DW_OP_and:
        return by_constant && left.is_constant() && push(Value{left.constant & right.constant});
      default:
        return false;
    }
  }

  Machine& machine_;
  const std::optional<Value>& frame_base_;
  std::vector<Value> stack_;
  bool in_memory_ = true;
};

}  // namespace

Register from_dwarf_register(uint64_t number) {
  constexpr Register kFirstEight[] = {kRax, kRdx, kRcx, kRbx, kRsi, kRdi, kRbp, kRsp};
  if (number >= kRegisterCount) return kNoRegister;
  return number < std::size(kFirstEight) ? kFirstEight[number] : static_cast<Register>(number);
}

bool survives_calls(Register which) {
  return which == kRbx || which == kRbp || (which >= kR12 && which <= kR15);
}

std::vector<Piece> evaluate(std::span<const Dwarf_Op> expression, Machine& machine,
                            const std::optional<Value>& frame_base) {
  std::vector<Piece> pieces;
  if (expression.size() > kMaxOperations) return pieces;
  uint64_t offset = 0;
  for (auto start = expression.begin(); start != expression.end();) {
    const auto end = std::ranges::find(start, expression.end(), DW_OP_piece, &Dwarf_Op::atom);
    const uint64_t size = end == expression.end() ? 0 : end->number;
    if (auto piece = Evaluator(machine, frame_base).run({start, end})) {
      piece->offset = offset;
      piece->size = size;
      pieces.push_back(std::move(*piece));
    }
    if (end == expression.end()) break;
    offset += size;
    start = end + 1;
  }
  return pieces;
}

std::optional<Value> evaluate_number(std::span<const Dwarf_Op> expression, Machine& machine) {
  const std::vector<Piece> pieces = evaluate(expression, machine);
  return pieces.size() == 1 ? std::optional(pieces.front().value) : std::nullopt;
}

}  // namespace lw::naming
