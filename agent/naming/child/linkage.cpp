#include "naming/child/linkage.h"

#include <algorithm>

namespace lw::naming {
namespace {

constexpr std::string_view kFinalFunctions[] = {
    "abort",          "exit",        "_exit",         "__assert_fail", "__stack_chk_fail",
    "_Unwind_Resume", "__cxa_throw", "__cxa_rethrow", "runtime.throw", "runtime.gopanic"};
constexpr std::string_view kFinalFamilies[] = {"runtime.panic", "_ZN4core9panicking"};

std::optional<uint64_t> operand_address(const decode::Instruction& branch) {
  ZyanU64 address = 0;
  const auto status =
      ZydisCalcAbsoluteAddress(&branch.info, branch.operands.data(), branch.ip, &address);
  return ZYAN_SUCCESS(status) ? std::optional<uint64_t>(address) : std::nullopt;
}

Callee through_slot(Binary& binary, const decode::Instruction& branch) {
  const auto address = branch.memory() ? operand_address(branch) : std::nullopt;
  const Slot* slot = address ? binary.slot_at(*address) : nullptr;
  if (!slot || slot->relocation == R_X86_64_IRELATIVE) return {};
  return {slot->value.value_or(0), slot->symbol};
}

}  // namespace

bool decode_at(const Binary& binary, uint64_t address, decode::Instruction& out) {
  const std::string_view bytes = binary.file().bytes_at(address);
  return decode::decode({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}, address,
                        false, out);
}

Callee callee_of(Binary& binary, const decode::Instruction& branch) {
  if (branch.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return through_slot(binary, branch);
  const uint64_t target = operand_address(branch).value_or(0);
  decode::Instruction stub;
  if (decode_at(binary, target, stub) &&
      (stub.info.mnemonic != ZYDIS_MNEMONIC_ENDBR64 || decode_at(binary, stub.end(), stub)) &&
      stub.info.mnemonic == ZYDIS_MNEMONIC_JMP && !binary.symbols(STT_FUNC).at(target)) {
    if (const Callee bound = through_slot(binary, stub); !bound.symbol.empty()) return bound;
  }
  return {target};
}

const Symbol* only_wrapper_of(Binary& binary, uint64_t address) {
  constexpr uint64_t kLongestWrapper = 16;
  const std::vector<AddressRange> body = binary.function_ranges(address);
  if (body.empty()) return nullptr;
  const SymbolTable& functions = binary.symbols(STT_FUNC);
  const Symbol* found = nullptr;
  for (const Symbol& symbol : functions.all()) {
    decode::Instruction instruction;
    for (uint64_t at = symbol.address;
         symbol.size <= kLongestWrapper && at - symbol.address < symbol.size &&
         decode_at(binary, at, instruction);
         at = instruction.end()) {
      if (instruction.info.mnemonic != ZYDIS_MNEMONIC_JMP ||
          operand_address(instruction) != body.front().start) {
        continue;
      }
      if (found && found->address != symbol.address) return nullptr;
      found = functions.at(symbol.address);
    }
  }
  return found;
}

bool never_returns(Binary& binary, const Callee& callee) {
  const Symbol* symbol = binary.symbols(STT_FUNC).at(callee.address);
  const std::string_view name = symbol ? symbol->name : callee.symbol;
  return std::ranges::find(kFinalFunctions, name) != std::end(kFinalFunctions) ||
         std::ranges::any_of(kFinalFamilies, [&](auto start) { return name.starts_with(start); }) ||
         (name.starts_with("_ZSt") && name.find("__throw_") != std::string_view::npos);
}

}  // namespace lw::naming
