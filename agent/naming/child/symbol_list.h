#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "naming/names.h"
#include "sys/fd.h"

namespace lw::naming {

// Symbols from a text file: /proc/kallsyms, or a JIT compiler's perf-PID.map.
class SymbolList {
 public:
  struct Entry {
    uint64_t start = 0;
    uint64_t size = 0;
    std::string name;
    bool code = true;
  };

  static SymbolList from_kallsyms(const Fd& file);
  static SymbolList from_perf_map(const Fd& file);

  [[nodiscard]] const Entry* at(uint64_t address, bool code) const;
  [[nodiscard]] const std::vector<Entry>& all() const { return entries_; }
  [[nodiscard]] bool empty() const { return entries_.empty(); }

 private:
  std::vector<Entry> entries_;
};

// Sets the function, and the language if the name shows it.
void name_jit_code(std::string_view symbol, Names& names);

}  // namespace lw::naming
