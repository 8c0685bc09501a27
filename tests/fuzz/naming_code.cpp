// The input as a function's machine code, as an index of unwind entries, and as a DWARF expression.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "naming/child/tracer.h"

namespace {

using namespace lw;
using namespace lw::naming;

struct Headers {
  Elf64_Ehdr file;
  std::array<Elf64_Phdr, 2> segments;
};
constexpr uint64_t kStart = sizeof(Headers);

std::unique_ptr<ElfFile> elf_around(std::span<const uint8_t> bytes) {
  const Headers headers{
      {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
       .e_type = ET_DYN,
       .e_machine = EM_X86_64,
       .e_phoff = sizeof(Elf64_Ehdr),
       .e_phnum = 2},
      {{{.p_type = PT_LOAD, .p_filesz = kStart + bytes.size()},
        {.p_type = PT_GNU_EH_FRAME, .p_vaddr = kStart, .p_filesz = bytes.size()}}}};
  const Fd file(::memfd_create("elf", 0));
  if (::write(file.get(), &headers, kStart) < 0 ||
      ::write(file.get(), bytes.data(), bytes.size()) < 0) {
    std::abort();
  }
  ::elf_version(EV_CURRENT);
  return ElfFile::open(file);
}

class AnyMachine : public Machine {
  std::optional<Value> in_register(Register which) override { return Value::of(which); }
  std::optional<Value> in_memory(const Value& address) override { return address; }
  std::optional<Value> frame_address() override { return Value::of(kRsp); }
};

void evaluate_as_expression(std::span<const uint8_t> bytes) {
  std::vector<Dwarf_Op> ops;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const uint64_t number = std::rotr(uint64_t{bytes[at + 1]} / 2, bytes[at + 1] % 2 * 8);
    // The second operand of DW_OP_entry_value points to its block.
    ops.push_back({bytes[at], number, reinterpret_cast<uint64_t>(&bytes[at + 1])});
  }
  AnyMachine machine;
  (void)evaluate(ops, machine, Value::of(kRbp));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kLongest = 512;
  const std::span bytes(data, std::min(size, kLongest));
  evaluate_as_expression(bytes);

  Binary binary(elf_around(bytes), {.symbols_only = 1});
  (void)unwind_entry_at(binary.file(), kStart + size / 2);
  const auto flow =
      std::make_shared<DataFlow>(binary, std::vector{AddressRange{kStart, kStart + bytes.size()}});
  for (const Block& block : flow->control().blocks()) {
    if (!flow->covers(block.last)) continue;
    // Nothing has a type here, so nothing can be known.
    if (!Tracer({{flow, block.last}}).sightings().empty()) std::abort();
  }
  return 0;
}
