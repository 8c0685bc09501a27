#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "naming/child/debug_info.h"
#include "naming/child/elf_file.h"
#include "naming/child/symbol_table.h"
#include "naming/wire.h"

namespace lw::naming {

using CallFrame = std::unique_ptr<Dwarf_Frame, void (*)(void*)>;

// A program or library, with whatever debug information could be found for it.
class Binary {
 public:
  // Asks the agent for separate debug files.
  Binary(std::unique_ptr<ElfFile> file, const Grant& grant);

  // Its number in the current request.
  FileId id = kNoFile;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ElfFile& file() const { return *file_; }
  [[nodiscard]] bool is_go() const { return go_; }
  [[nodiscard]] bool symbols_only() const { return symbols_only_; }
  // Null if there is none.
  [[nodiscard]] DebugInfo* debug_info() const;
  // `type` is STT_FUNC, STT_OBJECT or STT_TLS.
  const SymbolTable& symbols(int type);
  // Null unless the loader fills the word at `address`.
  const Slot* slot_at(uint64_t address);

  [[nodiscard]] Die function_at(uint64_t address) const;
  // All the code of the function around `address`, its entry first.
  std::vector<AddressRange> function_ranges(uint64_t address);
  // The rules for finding the caller's registers; null if there are none.
  [[nodiscard]] CallFrame call_frame_at(uint64_t address) const;

  // A library of the system has no debug information until this is called.
  void read_debug_info();

 private:
  void load_shared_debug_file(const std::string& beside);

  std::string name_;
  std::unique_ptr<ElfFile> file_;
  std::unique_ptr<ElfFile> debug_file_;
  std::unique_ptr<ElfFile> shared_file_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> shared_dwarf_{nullptr, ::dwarf_end};
  std::unique_ptr<DebugInfo> debug_info_;
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> unwind_info_{nullptr, ::dwarf_cfi_end};
  std::map<int, SymbolTable> symbols_;
  std::optional<std::map<uint64_t, Slot>> slots_;
  bool go_;
  std::string debug_path_;
  bool has_read_ = false;
  bool symbols_only_;
};

}  // namespace lw::naming
