#include "naming/child/unwind.h"

#include <algorithm>
#include <cstring>

#include "naming/child/word.h"

namespace lw::naming {
namespace {

constexpr size_t kMaxActivations = 32;

std::optional<uint64_t> number_in(const std::optional<Value>& value) {
  return value ? std::optional<uint64_t>(value->constant) : std::nullopt;
}

}  // namespace

std::optional<Value> Activation::in_register(Register which) {
  return registers_[which] ? std::optional(Value::number(*registers_[which])) : std::nullopt;
}

std::optional<Value> Activation::in_memory(const Value& address) {
  const uint64_t at = address.constant - stack_start_;
  if (at >= stack_.size() || stack_.size() - at < kWord) return std::nullopt;
  Value word;
  std::memcpy(&word.constant, stack_.data() + at, kWord);
  return word;
}

std::optional<Activation> Activation::caller() {
  Activation outer;
  outer.stack_ = stack_;
  outer.stack_start_ = stack_start_;
  const CallFrame frame = binary ? binary->call_frame_at(state_at) : CallFrame(nullptr, std::free);
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (frame && ::dwarf_frame_cfa(frame.get(), &ops, &count) == 0) {
    frame_address_ = evaluate_number({ops, count}, *this);
    for (int number = 0; number < kRegisterCount; ++number) {
      const Register which = from_dwarf_register(number);
      // Go's functions preserve no register.
      if (which != kRip && (!survives_calls(which) || binary->is_go())) continue;
      std::array<Dwarf_Op, 3> space;
      if (::dwarf_frame_register(frame.get(), number, space.data(), &ops, &count) != 0) continue;
      // libdw's default rules take rbx for lost; without a rule it is as it was.
      if (count == 0 && which != kRip) outer.registers_[which] = registers_[which];
      for (const Piece& piece : evaluate({ops, count}, *this)) {
        outer.registers_[which] = number_in(piece.in_memory ? in_memory(piece.value) : piece.value);
      }
    }
  } else if (const auto base = in_register(kRbp); base && binary && binary->is_go()) {
    frame_address_ = *base + Value{2 * kWord};
    outer.registers_[kRbp] = number_in(in_memory(*base));
    outer.registers_[kRip] = number_in(in_memory(*base + Value{kWord}));
  }
  outer.registers_[kRsp] = number_in(frame_address_);
  if (!outer.registers_[kRip] || outer.registers_[kRsp] <= registers_[kRsp]) return std::nullopt;
  return outer;
}

std::vector<Activation> Activation::unwind(const Request& request,
                                           const std::function<Binary*(FileId)>& binary_of) {
  std::optional<Activation> next(std::in_place);
  std::ranges::copy(request.registers, next->registers_.begin());
  next->stack_ = request.stack;
  next->stack_start_ = request.registers[kRsp];
  std::vector<Activation> all;
  while (next && all.size() < kMaxActivations) {
    const uint64_t ip = *next->registers_[kRip];
    // A call may be the last instruction of its function.
    const uint64_t inside = all.empty() ? ip : ip - 1;
    const auto range = std::ranges::find_if(request.code, [&](const CodeRange& code) {
      return code.start <= inside && inside < code.end;
    });
    Binary* binary = range == request.code.end() ? nullptr : binary_of(range->file);
    if (!binary || binary->file().header().e_machine != EM_X86_64) break;
    const auto address = binary->file().address_at_offset(inside - range->start + range->offset);
    if (!address) break;
    next->binary = binary;
    next->state_at = *address;
    next->resume = *address + (ip - inside);
    all.push_back(std::move(*next));
    next = all.back().caller();
  }
  return all;
}

}  // namespace lw::naming
