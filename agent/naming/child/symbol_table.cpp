#include "naming/child/symbol_table.h"

#include <algorithm>
#include <ranges>
#include <tuple>

namespace lw::naming {
namespace {

// Without the "@GLIBC_2.34" of a versioned one.
std::string_view name_of(const GElf_Sym& symbol, Elf* elf, Elf_Scn* table) {
  const std::string_view name = string_at(elf, header_of(table).sh_link, symbol.st_name);
  return name.substr(0, name.find('@'));
}

}  // namespace

SymbolTable::SymbolTable(std::initializer_list<const ElfFile*> files, int type) {
  for (const ElfFile* file : files) {
    if (!file) continue;
    for (const uint32_t kind : {SHT_DYNSYM, SHT_SYMTAB}) {
      for (Elf_Scn* table : file->sections(kind) | std::views::take(1)) {
        Elf_Data* data = ::elf_getdata(table, nullptr);
        GElf_Sym symbol;
        for (int index = 0; ::gelf_getsym(data, index, &symbol); ++index) {
          if (GELF_ST_TYPE(symbol.st_info) != type || symbol.st_shndx == SHN_UNDEF ||
              symbol.st_size == 0) {
            continue;
          }
          symbols_.push_back({symbol.st_value, symbol.st_size, name_of(symbol, file->elf(), table),
                              GELF_ST_BIND(symbol.st_info) != STB_LOCAL});
        }
      }
    }
  }
  // The best alias last. pthread_spin_init is pthread_spin_unlock, and not what makes a line hot.
  std::ranges::sort(symbols_, {}, [](const Symbol& symbol) {
    return std::tuple(symbol.address, symbol.global, ~symbol.name.find_first_not_of('_'),
                      !symbol.name.ends_with("_init"));
  });
}

const Symbol* SymbolTable::at(uint64_t address) const {
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (after == symbols_.begin()) return nullptr;
  const Symbol& symbol = after[-1];
  return address - symbol.address < symbol.size ? &symbol : nullptr;
}

std::vector<uint64_t> SymbolTable::exported(std::string_view name) const {
  std::vector<uint64_t> addresses;
  for (const Symbol& symbol : symbols_) {
    if (symbol.global && symbol.name == name) addresses.push_back(symbol.address);
  }
  return addresses;
}

std::map<uint64_t, Slot> slots_of(const ElfFile& file) {
  const GElf_Shdr got = header_of(file.section(".got"));
  std::map<uint64_t, Slot> slots;
  for (Elf_Scn* section : file.sections(SHT_RELA)) {
    if ((header_of(section).sh_flags & SHF_ALLOC) == 0) continue;
    Elf_Scn* table = ::elf_getscn(file.elf(), header_of(section).sh_link);
    Elf_Data* data = ::elf_getdata(section, nullptr);
    GElf_Rela entry;
    for (int index = 0; ::gelf_getrela(data, index, &entry); ++index) {
      Slot slot{static_cast<uint32_t>(GELF_R_TYPE(entry.r_info))};
      if (slot.relocation != R_X86_64_JUMP_SLOT && entry.r_offset - got.sh_addr >= got.sh_size) {
        continue;
      }
      GElf_Sym symbol{};
      ::gelf_getsym(::elf_getdata(table, nullptr), GELF_R_SYM(entry.r_info), &symbol);
      slot.symbol = name_of(symbol, file.elf(), table);
      if (slot.symbol.empty() || symbol.st_shndx != SHN_UNDEF) {
        slot.value = symbol.st_value + entry.r_addend;
      }
      slots.emplace(entry.r_offset, slot);
    }
  }
  return slots;
}

}  // namespace lw::naming
