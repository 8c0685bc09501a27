#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "naming/child/elf_file.h"

namespace lw::naming {

// How deep entries, types and scopes are followed. A corrupt file can make them go round.
inline constexpr int kMaxDepth = 128;

// A DWARF entry, or none, for which every question has an empty answer. Attributes include those
// of the entries that it completes or is an instance of.
class Die {
 public:
  Die() = default;
  explicit Die(const Dwarf_Die& die) : die_(die) {}

  explicit operator bool() const { return die_.addr != nullptr; }
  bool operator==(const Die& other) const { return die_.addr == other.die_.addr; }
  // For libdw, which caches things in it.
  [[nodiscard]] Dwarf_Die* raw() const { return &die_; }

  [[nodiscard]] int tag() const;
  [[nodiscard]] std::optional<Dwarf_Attribute> attribute(unsigned name) const;
  [[nodiscard]] std::optional<Dwarf_Attribute> own_attribute(unsigned name) const;
  [[nodiscard]] std::string_view text(unsigned name) const;
  [[nodiscard]] std::optional<uint64_t> number(unsigned name) const;
  [[nodiscard]] Die reference(unsigned name) const;

  [[nodiscard]] std::string_view name() const { return text(DW_AT_name); }
  [[nodiscard]] std::string_view linkage_name() const;
  [[nodiscard]] Die type() const { return reference(DW_AT_type); }
  [[nodiscard]] bool is_declaration() const { return own_attribute(DW_AT_declaration).has_value(); }
  // The path that DW_AT_decl_file or DW_AT_call_file stands for.
  [[nodiscard]] std::string file(unsigned name = DW_AT_decl_file) const;
  [[nodiscard]] std::vector<AddressRange> ranges() const;

  [[nodiscard]] Die unit() const;
  [[nodiscard]] Die first_child() const;
  [[nodiscard]] Die next_sibling() const;
  [[nodiscard]] std::vector<Die> children() const;
  // The entries around its declaration, outermost first, without the unit.
  [[nodiscard]] std::vector<Die> scopes() const;
  // "outer::inner::name", or with only the named namespaces and classes if not `in_functions`.
  [[nodiscard]] std::string qualified_name(bool in_functions = true) const;

 private:
  mutable Dwarf_Die die_{};
};

bool is_record(const Die& type);

// `path`, made absolute if `unit` says where it was compiled.
std::string source_path(const Die& unit, const char* path);

// "c", "c++", "rust", "go" or empty.
std::string_view language_of(const Die& die);

}  // namespace lw::naming
