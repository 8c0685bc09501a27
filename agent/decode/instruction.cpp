#include "decode/instruction.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace lw::decode {
namespace {

ZydisDecoder make_decoder(bool is_32_bit, bool lengths_only) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder,
                   is_32_bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
                   is_32_bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, lengths_only);
  return decoder;
}

}  // namespace

int value_index(ZydisRegister reg) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
  return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? whole - ZYDIS_REGISTER_RAX
                                                                    : -1;
}

bool decode(std::span<const uint8_t> code, uint64_t ip, bool is_32_bit, Instruction& out) {
  static const std::array kDecoders = {make_decoder(false, false), make_decoder(true, false)};
  out.ip = ip;
  return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&kDecoders[is_32_bit], code.data(), code.size(),
                                             &out.info, out.operands.data()));
}

const ZydisDecodedOperand* Instruction::memory() const {
  switch (info.meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_CLDEMOTE:
      return nullptr;
    default:
      break;
  }
  for (const ZydisDecodedOperand& operand :
       std::span(operands.data(), info.operand_count_visible)) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type == ZYDIS_MEMOP_TYPE_MEM &&
        operand.actions && info.mnemonic != ZYDIS_MNEMONIC_CLFLUSH) {
      return &operand;
    }
  }
  return nullptr;
}

Shape Instruction::shape(const ZydisDecodedOperand& memory) const {
  const bool swaps = info.mnemonic == ZYDIS_MNEMONIC_XCHG;
  const bool compares = info.mnemonic == ZYDIS_MNEMONIC_CMPXCHG ||
                        info.mnemonic == ZYDIS_MNEMONIC_CMPXCHG8B ||
                        info.mnemonic == ZYDIS_MNEMONIC_CMPXCHG16B;
  const bool locked = swaps || info.attributes & ZYDIS_ATTRIB_HAS_LOCK;
  return {.op = lw_op((memory.actions & ZYDIS_OPERAND_ACTION_MASK_READ ? LW_OP_LOAD : 0) |
                      (memory.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? LW_OP_STORE : 0)),
          .size = uint8_t(std::min(memory.size / 8, 64)),
          .locked = locked,
          .acquires = swaps || compares || (locked && info.mnemonic == ZYDIS_MNEMONIC_BTS)};
}

bool Instruction::writes(int index) const {
  return std::any_of(operands.begin(), operands.begin() + info.operand_count, [&](const auto& op) {
    return op.type == ZYDIS_OPERAND_TYPE_REGISTER && op.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
           value_index(op.reg.value) == index;
  });
}

bool Instruction::is_conditional_jump() const {
  return info.meta.category == ZYDIS_CATEGORY_COND_BR;
}

bool Instruction::is_branch() const {
  switch (info.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
      return true;
    default:
      return info.mnemonic == ZYDIS_MNEMONIC_UD2;
  }
}

Lookback::Lookback(const lw_registers& sample)
    : sample_(sample), code_(sample.before, std::min<size_t>(sample.before_size, LW_CODE_BEFORE)) {
  // Hot code is sampled again and again, and finding where its instructions start costs the most.
  struct Known {
    std::array<uint8_t, LW_CODE_BEFORE> code;
    std::array<uint8_t, kDepth> starts;
    uint8_t size;
  };
  constexpr size_t kRemembered = 512;
  static thread_local std::vector<Known> remembered(kRemembered);
  if (code_.size() < LW_CODE_BEFORE || sample.is_32_bit) {
    find_starts();
    return;
  }
  Known& known = remembered[lw_recipe_key(&sample) % kRemembered];
  if (known.size && std::ranges::equal(known.code, code_)) {
    starts_ = known.starts;
    size_ = known.size;
    return;
  }
  find_starts();
  known = {std::to_array(sample.before), starts_, uint8_t(size_)};
}

// x86 cannot be decoded backwards, but a wrong start falls into step within a few instructions.
// So take the earliest start whose chain of instructions ends exactly at the ip.
void Lookback::find_starts() {
  static const std::array kDecoders = {make_decoder(false, true), make_decoder(true, true)};
  std::array<bool, LW_CODE_BEFORE> tried{};
  for (size_t start = 0; start < code_.size(); ++start) {
    std::array<uint8_t, LW_CODE_BEFORE> chain;
    size_t length = 0;
    size_t at = start;
    while (at < code_.size() && !std::exchange(tried[at], true)) {
      ZydisDecodedInstruction info;
      if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&kDecoders[sample_.is_32_bit != 0], nullptr,
                                                      &code_[at], code_.size() - at, &info))) {
        break;
      }
      chain[length++] = at;
      at += info.length;
    }
    if (at == code_.size()) {
      size_ = std::min(length, kDepth);
      std::reverse_copy(&chain[length - size_], &chain[length - 1] + 1, starts_.begin());
      return;
    }
  }
}

const Instruction& Lookback::operator[](size_t depth) {
  for (; decoded_ <= depth; ++decoded_) {
    const std::span<const uint8_t> rest = code_.subspan(starts_[decoded_]);
    Instruction& instruction = instructions_[decoded_];
    if (!decode(rest, sample_.sample.ip - rest.size(), sample_.is_32_bit, instruction)) {
      instruction.info = {.mnemonic = ZYDIS_MNEMONIC_UD2};
    }
  }
  return instructions_[depth];
}

}  // namespace lw::decode
