#include "naming/child/die.h"

#include <algorithm>
#include <unordered_map>

namespace lw::naming {
namespace {

constexpr size_t kMaxRanges = 1 << 20;

// libdw knows no entry's parent, and without DW_AT_sibling (clang, rustc) stepping over a child
// means reading all of it. The child never unloads a file, so addresses stay unique.
const std::vector<Die>& remembered_children(const Die& parent) {
  static std::unordered_map<const void*, std::vector<Die>> known;
  const auto [entry, fresh] = known.try_emplace(parent.raw()->addr);
  if (fresh) entry->second = parent.children();
  return entry->second;
}

Die declaration_of(Die die) {
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    auto link = die.own_attribute(DW_AT_abstract_origin);
    if (!link) link = die.own_attribute(DW_AT_specification);
    Dwarf_Die next;
    if (!link || !::dwarf_formref_die(&*link, &next)) break;
    die = Die(next);
  }
  return die;
}

// Go writes expressions as blocks, which libdw refuses from DWARF 4 on. A short one has the same
// bytes in both forms.
Dwarf_Attribute mended(Dwarf_Attribute attribute) {
  Dwarf_Block block;
  if (attribute.form == DW_FORM_block1 && ::dwarf_formblock(&attribute, &block) == 0 &&
      block.length < 128) {
    attribute.form = DW_FORM_exprloc;
  }
  return attribute;
}

Die unit_of(Dwarf_CU* unit) {
  Dwarf_Die die;
  return ::dwarf_cu_die(unit, &die, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ? Die(die)
                                                                                          : Die();
}

}  // namespace

int Die::tag() const {
  return *this ? ::dwarf_tag(&die_) : 0;
}

std::optional<Dwarf_Attribute> Die::attribute(unsigned name) const {
  Dwarf_Attribute found;
  if (!*this || !::dwarf_attr_integrate(&die_, name, &found)) return std::nullopt;
  return mended(found);
}

std::optional<Dwarf_Attribute> Die::own_attribute(unsigned name) const {
  Dwarf_Attribute found;
  if (!*this || !::dwarf_attr(&die_, name, &found)) return std::nullopt;
  return mended(found);
}

std::string_view Die::text(unsigned name) const {
  auto found = attribute(name);
  const char* text = found ? ::dwarf_formstring(&*found) : nullptr;
  return text ? text : "";
}

std::optional<uint64_t> Die::number(unsigned name) const {
  auto found = attribute(name);
  Dwarf_Word value = 0;
  if (!found || ::dwarf_formudata(&*found, &value) != 0) return std::nullopt;
  return value;
}

Die Die::reference(unsigned name) const {
  auto found = attribute(name);
  Dwarf_Die target;
  return found && ::dwarf_formref_die(&*found, &target) ? Die(target) : Die();
}

std::string_view Die::linkage_name() const {
  const std::string_view name = text(DW_AT_linkage_name);
  return name.empty() ? text(DW_AT_MIPS_linkage_name) : name;
}

// Not dwarf_decl_file, which takes DWARF 5's file 0 for no file.
std::string Die::file(unsigned name) const {
  const auto found = attribute(name);
  const auto index = number(name);
  if (!index) return {};
  const Die owner = unit_of(found->cu);
  Dwarf_Files* files = nullptr;
  if (!owner || ::dwarf_getsrcfiles(owner.raw(), &files, nullptr) != 0) return {};
  return source_path(owner, ::dwarf_filesrc(files, *index, nullptr, nullptr));
}

std::vector<AddressRange> Die::ranges() const {
  std::vector<AddressRange> found;
  Dwarf_Addr base = 0;
  AddressRange range;
  for (ptrdiff_t next = 0;
       *this && found.size() < kMaxRanges &&
       (next = ::dwarf_ranges(&die_, next, &base, &range.start, &range.end)) > 0;) {
    // Linkers leave 0 or 1 for code that they discard.
    if (range.start > 1 && range.start < range.end) found.push_back(range);
  }
  return found;
}

Die Die::unit() const {
  return unit_of(die_.cu);
}

Die Die::first_child() const {
  Dwarf_Die child;
  return *this && ::dwarf_child(&die_, &child) == 0 ? Die(child) : Die();
}

Die Die::next_sibling() const {
  Dwarf_Die sibling;
  return *this && ::dwarf_siblingof(&die_, &sibling) == 0 ? Die(sibling) : Die();
}

std::vector<Die> Die::children() const {
  std::vector<Die> all;
  for (Die child = first_child(); child; child = child.next_sibling()) all.push_back(child);
  return all;
}

std::vector<Die> Die::scopes() const {
  const Die target = declaration_of(*this);
  const auto position = [](const Die& die) { return die.raw()->addr; };
  std::vector<Die> path;
  for (Die scope = target.unit(); scope && path.size() < kMaxDepth;) {
    const std::vector<Die>& inside = remembered_children(scope);
    const auto after = std::ranges::upper_bound(inside, position(target), {}, position);
    if (after == inside.begin() || after[-1] == target) break;
    scope = after[-1];
    path.push_back(scope);
  }
  // What is local to a function defined apart from its class belongs to that class too.
  static int nesting = 0;
  if (!path.empty() && declaration_of(path.front()) != path.front() && nesting < 4) {
    ++nesting;
    const std::vector<Die> outer = path.front().scopes();
    --nesting;
    path.insert(path.begin(), outer.begin(), outer.end());
  }
  return path;
}

std::string Die::qualified_name(bool in_functions) const {
  std::string text;
  for (const Die& scope : scopes()) {
    if (scope.tag() == DW_TAG_subprogram && !in_functions) {
      text.clear();
    } else if (!scope.name().empty()) {
      text.append(scope.name()).append("::");
    } else if (is_record(scope) && name().starts_with("operator()")) {
      text += "{lambda}::";
    }
  }
  return text.append(name());
}

bool is_record(const Die& type) {
  const int tag = type.tag();
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

std::string source_path(const Die& unit, const char* path) {
  if (!path || std::string_view(path) == "???") return {};
  const std::string_view directory = unit.text(DW_AT_comp_dir);
  if (*path == '/' || !directory.starts_with('/')) return path;
  return std::string(directory) + "/" + path;
}

std::string_view language_of(const Die& die) {
  constexpr int kC17 = 0x2c;
  constexpr int kCpp17 = 0x2a;
  constexpr int kCpp20 = 0x2b;
  // With link-time optimization, only the unit of the declaration has the language.
  const auto code = declaration_of(die).unit().number(DW_AT_language);
  switch (code.value_or(die.unit().number(DW_AT_language).value_or(0))) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case kC17:
      return "c";
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case kCpp17:
    case kCpp20:
      return "c++";
    case DW_LANG_Rust:
      return "rust";
    case DW_LANG_Go:
      return "go";
    default:
      return {};
  }
}

}  // namespace lw::naming
