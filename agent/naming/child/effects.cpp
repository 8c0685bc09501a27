#include "naming/child/effects.h"

#include <algorithm>
#include <span>

#include "naming/child/word.h"

namespace lw::naming {
namespace {

constexpr size_t kMaxTerms = 5;
constexpr size_t kMaxSlots = 96;
constexpr Register kArguments[] = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};

int register_of(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? decode::value_index(operand.reg.value) : -1;
}

std::optional<uint64_t> in_image(const Value& value) {
  const Value offset = value - Value::of(kImage);
  return offset.is_constant() ? std::optional<uint64_t>(offset.constant) : std::nullopt;
}

// What the loader puts in a word of the global offset table.
std::optional<Value> bound_value(Binary& binary, const Value& address) {
  const auto at = in_image(address);
  const Slot* slot = at ? binary.slot_at(*at) : nullptr;
  if (!slot || !slot->value) return std::nullopt;
  const Value value = Value::number(*slot->value);
  switch (slot->relocation) {
    case R_X86_64_GLOB_DAT:
    case R_X86_64_RELATIVE:
      return Value::of(kImage) + value;
    case R_X86_64_TPOFF64:
      return Value::of(kTlsBlock) + value - Value::of(kThread);
    default:
      return std::nullopt;
  }
}

// __tls_get_addr takes the address of two words: a module, and an offset in its block.
std::optional<Value> thread_local_address(Binary& binary, const Value& argument) {
  const auto at = in_image(argument);
  const Slot* module = at ? binary.slot_at(*at) : nullptr;
  if (!module || module->relocation != R_X86_64_DTPMOD64 || !module->value) return std::nullopt;
  uint64_t offset = 0;
  binary.file().bytes_at(*at + kWord).copy(reinterpret_cast<char*>(&offset), sizeof offset);
  if (const Slot* bound = binary.slot_at(*at + kWord)) offset = bound->value.value_or(0);
  return Value::of(kTlsBlock) + Value::number(offset);
}

}  // namespace

Value Executor::fresh(Origin origin) {
  if (state.next_unknown == origins_.size()) origins_.push_back(std::move(origin));
  return Value::of(state.next_unknown++);
}

std::optional<StackSlot> Executor::slot_of(const Value& address) const {
  if (address.terms.size() != 1 || address.terms[0].factor != 1) return std::nullopt;
  const Unknown base = address.terms[0].unknown;
  const bool near = address.constant > INT32_MIN && address.constant < INT32_MAX;
  if (!near || (base != kRsp && origins_[base].kind != Origin::Kind::frame)) return std::nullopt;
  return StackSlot(base, address.constant);
}

std::optional<Value> Executor::address_of(const decode::Instruction& instruction,
                                          const Operand& memory) const {
  if (instruction.info.address_width != 64 || memory.mem.segment == ZYDIS_REGISTER_GS) {
    return std::nullopt;
  }
  Value address{memory.mem.disp.value};
  if (memory.mem.segment == ZYDIS_REGISTER_FS) address = address + Value::of(kThread);
  if (memory.mem.base == ZYDIS_REGISTER_RIP) {
    return address + Value::of(kImage) + Value::number(instruction.end());
  }
  for (const auto& [name, factor] :
       {std::pair<ZydisRegister, int>(memory.mem.base, 1), {memory.mem.index, memory.mem.scale}}) {
    if (name == ZYDIS_REGISTER_NONE) continue;
    const int index = decode::value_index(name);
    if (index < 0) return std::nullopt;
    address = address + state.registers[index] * factor;
  }
  return address;
}

Callee Executor::target_of(const decode::Instruction& branch) const {
  const int index = register_of(branch.operands[0]);
  if (index < 0) return callee_of(binary_, branch);
  return {in_image(state.registers[index]).value_or(0)};
}

Value Executor::load(const Value& address) {
  if (address == Value::of(kThread)) return address;
  if (auto bound = bound_value(binary_, address)) return std::move(*bound);
  const auto slot = slot_of(address);
  if (slot && state.slots.contains(*slot)) return state.slots[*slot];
  Value word = fresh({Origin::Kind::load, now_->ip, address});
  store(address, kWord, word);
  return word;
}

void Executor::store(const Value& address, int64_t size, const std::optional<Value>& value) {
  const auto slot = slot_of(address);
  if (!slot) return;
  const auto [base, offset] = *slot;
  state.slots.erase(state.slots.upper_bound({base, offset - kWord}),
                    state.slots.lower_bound({base, offset + std::max<int64_t>(size, 1)}));
  // A null pointer is often there only until a callee fills it in.
  if (value && size == kWord && !value->is_constant() && state.slots.size() < kMaxSlots) {
    state.slots[*slot] = *value;
  }
}

Value Executor::read(const Operand& operand) {
  if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return {operand.imm.value.s};
  if (operand.size != 64) return any_number();
  if (const int index = register_of(operand); index >= 0) return state.registers[index];
  const auto address =
      operand.type == ZYDIS_OPERAND_TYPE_MEMORY ? address_of(*now_, operand) : std::nullopt;
  return address ? load(*address) : any_number();
}

void Executor::write(const Operand& operand, const std::optional<Value>& value) {
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    if (const auto address = address_of(*now_, operand)) store(*address, operand.size / 8, value);
    return;
  }
  const int index = register_of(operand);
  if (index < 0) return;
  Value& target = state.registers[index];
  if (index == kRsp && !(value && slot_of(*value))) {
    target = fresh({Origin::Kind::frame, now_->ip});
  } else {
    target = value && value->terms.size() <= kMaxTerms ? *value : any_number();
  }
}

bool Executor::move() {
  const Operand& first = now_->operands[0];
  const Operand& second = now_->operands[1];
  Value& top = state.registers[kRsp];
  const auto pop = [&] {
    Value word = load(top);
    top = top + Value{kWord};
    return word;
  };
  switch (now_->info.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
      if (first.size == 32 && second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        write(first, Value::number(static_cast<uint32_t>(second.imm.value.u)));
        return true;
      }
      if (first.size == 64) write(first, read(second));
      return first.size == 64;
    case ZYDIS_MNEMONIC_LEA:
      write(first, first.size == 64 ? address_of(*now_, second) : std::nullopt);
      return true;
    case ZYDIS_MNEMONIC_XCHG: {
      const std::array values = {read(first), read(second)};
      write(first, values[1]);
      write(second, values[0]);
      return true;
    }
    case ZYDIS_MNEMONIC_PUSH: {
      const Value word = read(first);
      top = top - Value{kWord};
      store(top, kWord, word);
      return true;
    }
    case ZYDIS_MNEMONIC_POP:
      write(first, pop());
      return true;
    case ZYDIS_MNEMONIC_LEAVE:
      top = state.registers[kRbp];
      state.registers[kRbp] = pop();
      return true;
    default:
      if (now_->info.meta.category != ZYDIS_CATEGORY_CMOV || first.size != 64) return false;
      std::vector<Incoming> either = {{read(first), now_->ip}, {read(second), now_->ip}};
      write(first, fresh({Origin::Kind::merge, now_->ip, {}, 0, std::move(either)}));
      return true;
  }
}

// Of a result that is no sum of unknowns, or is cut to 32 bits, what counts is its zeros at the
// low end: they are the size of the elements that it indexes.
bool Executor::calculate() {
  const Operand& first = now_->operands[0];
  const Operand& second = now_->operands[1];
  const Operand& last = now_->operands[std::max<int>(now_->info.operand_count_visible, 1) - 1];
  if (now_->info.operand_count_visible == 0 || first.size < 32) return false;
  const bool wide = first.size == 64;
  const bool by_constant = last.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  const uint64_t constant = last.imm.value.u;
  const auto combined = [&](int64_t sign) {
    const Value left = read(first);
    return left + (&last == &first ? Value{1} : read(second)) * sign;
  };
  std::optional<Value> result;
  switch (now_->info.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_INC:
      if (wide) result = combined(1);
      break;
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_DEC:
      if (wide) result = combined(-1);
      break;
    case ZYDIS_MNEMONIC_NEG:
      if (wide) result = read(first) * -1;
      break;
    case ZYDIS_MNEMONIC_SHL:
      if (by_constant) result = read(first) * static_cast<int64_t>(1ULL << (constant & 63));
      break;
    case ZYDIS_MNEMONIC_IMUL:
      if (by_constant) result = read(second) * static_cast<int64_t>(constant);
      break;
    case ZYDIS_MNEMONIC_AND:
      if (by_constant) result = any_number() * static_cast<int64_t>(constant & -constant);
      break;
    case ZYDIS_MNEMONIC_XOR:
      if (register_of(first) >= 0 && register_of(first) == register_of(second)) result = Value();
      break;
    default:
      break;
  }
  if (result) write(first, result);
  return result.has_value();
}

void Executor::call() {
  const Callee callee = target_of(*now_);
  const auto variable = callee.symbol == "__tls_get_addr"
                            ? thread_local_address(binary_, state.registers[kRdi])
                            : std::nullopt;
  for (const Register argument : kArguments) store(state.registers[argument], kWord, std::nullopt);
  for (int index = kRcx; index < kRip; ++index) {
    const auto which = static_cast<Register>(index);
    if (which == kRsp || which == kRbp || (survives_calls(which) && !binary_.is_go())) continue;
    state.registers[which] = fresh({Origin::Kind::lost, now_->ip});
  }
  state.registers[kRax] =
      variable ? *variable : fresh({Origin::Kind::result, now_->ip, {}, callee.address});
}

void Executor::clobber() {
  const std::span operands(now_->operands.data(), now_->info.operand_count);
  // Memory first, as its address may use a register that changes.
  for (const auto type : {ZYDIS_OPERAND_TYPE_MEMORY, ZYDIS_OPERAND_TYPE_REGISTER}) {
    for (const Operand& operand : operands) {
      if (operand.type == type && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
        write(operand, std::nullopt);
      }
    }
  }
  if (now_->info.mnemonic == ZYDIS_MNEMONIC_SYSCALL) state.registers[kRax] = any_number();
}

void Executor::run(const decode::Instruction& instruction) {
  now_ = &instruction;
  if (instruction.info.mnemonic == ZYDIS_MNEMONIC_CALL) {
    call();
  } else if (!move() && !calculate()) {
    clobber();
  }
}

}  // namespace lw::naming
