#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "naming/child/die.h"
#include "naming/child/symbol_table.h"

namespace lw::naming {

struct Variable {
  Die die;
  uint64_t address = 0;  // for a thread-local, its offset in the file's block
};

// Finds things in the DWARF of one file. It reads a unit only when asked about its code, or when
// the units read so far lack a variable or a type.
class DebugInfo {
 public:
  explicit DebugInfo(Dwarf* dwarf) : dwarf_(dwarf, ::dwarf_end) {}

  [[nodiscard]] Dwarf* dwarf() const { return dwarf_.get(); }

  // The unit that has the line table for this code.
  Die unit_at(uint64_t address);
  // The out-of-line function around this code.
  Die function_at(uint64_t address);
  // `symbol` is the one around the address, if there is one.
  Variable variable_at(uint64_t address, bool thread_local_storage, const Symbol* symbol);
  // The complete type, for one that its unit only declares.
  Die definition_of(const Die& declaration);

 private:
  struct Span {
    uint64_t end;
    Die die;
  };
  using Spans = std::map<uint64_t, Span>;

  static Die find(const Spans& spans, uint64_t address);
  void list_units();
  void read_unit(const Die& unit);
  void read_scope(const Die& scope, int depth);
  void read_variable(const Die& variable);
  // Reads further units until `find` gives something, or the time for searching is spent.
  template <typename Find>
  Die search(Find find);

  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  std::vector<Die> units_;
  size_t next_unit_ = 0;
  std::unordered_set<const void*> read_;
  Spans unit_spans_;
  Spans functions_;
  std::map<uint64_t, Die> globals_;
  std::map<uint64_t, Die> thread_locals_;
  std::unordered_map<std::string_view, Die> externs_;
  std::unordered_multimap<std::string_view, Die> records_;
};

// Starts the CPU time that one question may spend on reading units that may not help.
void renew_search_time();

// The DebugInfo that an entry came from.
void register_debug_info(Dwarf* dwarf, DebugInfo* info);
DebugInfo* debug_info_of(const Die& die);

}  // namespace lw::naming
