#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "naming/child/elf_file.h"

namespace lw::naming {

struct Symbol {
  uint64_t address = 0;  // for a thread-local, its offset in the file's block
  uint64_t size = 0;
  std::string_view name;
  bool global = false;
};

// A word of the global offset table, which the loader fills.
struct Slot {
  uint32_t relocation = 0;
  std::string_view symbol;        // empty if it points into the file itself
  std::optional<uint64_t> value;  // the target, if that is in this file
};

// Symbols of one kind, by address.
class SymbolTable {
 public:
  // `type` is STT_FUNC, STT_OBJECT or STT_TLS. A file may be null.
  SymbolTable(std::initializer_list<const ElfFile*> files, int type);

  // Among aliases, the one that a programmer would write.
  [[nodiscard]] const Symbol* at(uint64_t address) const;
  [[nodiscard]] const std::vector<Symbol>& all() const { return symbols_; }
  // The addresses of all versions.
  [[nodiscard]] std::vector<uint64_t> exported(std::string_view name) const;

 private:
  std::vector<Symbol> symbols_;
};

std::map<uint64_t, Slot> slots_of(const ElfFile& file);

}  // namespace lw::naming
