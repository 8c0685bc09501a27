#include "naming/child/types.h"

#include <algorithm>
#include <unordered_map>

#include "naming/child/debug_info.h"
#include "naming/child/vocabulary.h"

namespace lw::naming {
namespace {

bool is_alias(const Die& type) {
  const int tag = type.tag();
  return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
         tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

// The definition in a type unit, for a stub that stands for one.
Die past_stub(const Die& type) {
  return type.own_attribute(DW_AT_signature) ? type.reference(DW_AT_signature) : type;
}

bool is_library_record(const Die& record) {
  const std::string_view name = record.name();
  const std::string_view language = language_of(record);
  // Slices, strings, maps, channels and fat pointers are records to the compiler only.
  if (language == "go") {
    return name == "string" || name.starts_with("[]") || name.find('<') != std::string::npos ||
           is_library_name(name, language);
  }
  if (language == "rust" && (name.starts_with('&') || name.starts_with('*'))) return true;
  return !is_closure(record) &&
         (is_library_name(record.qualified_name(), language) || is_library_source(record.file()));
}

}  // namespace

Die stripped(Die type) {
  for (int depth = 0; depth < kMaxDepth && is_alias(type); ++depth) type = type.type();
  return past_stub(type);
}

Die completed(const Die& type) {
  const Die plain = stripped(type);
  DebugInfo* info = is_record(plain) && plain.is_declaration() ? debug_info_of(plain) : nullptr;
  const Die definition = info ? info->definition_of(plain) : Die();
  return definition ? definition : plain;
}

std::vector<uint64_t> array_lengths(const Die& array) {
  std::vector<uint64_t> lengths;
  for (const Die& range : array.children()) {
    if (range.tag() != DW_TAG_subrange_type || lengths.size() == kMaxDepth) continue;
    const uint64_t last = range.number(DW_AT_upper_bound).value_or(~0ULL);
    lengths.push_back(range.number(DW_AT_count).value_or(last + 1));
  }
  if (lengths.empty()) lengths.push_back(0);
  return lengths;
}

uint64_t size_of(const Die& type) {
  uint64_t count = 1;
  Die plain = stripped(type);
  for (int depth = 0; depth < kMaxDepth && plain.tag() == DW_TAG_array_type; ++depth) {
    for (const uint64_t length : array_lengths(plain)) count *= length;
    plain = stripped(plain.type());
  }
  return count * plain.number(DW_AT_byte_size).value_or(is_pointer(plain) ? sizeof(void*) : 0);
}

bool is_pointer(const Die& type) {
  const int tag = stripped(type).tag();
  return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
         tag == DW_TAG_rvalue_reference_type;
}

bool is_reference(const Die& type) {
  const Die plain = stripped(type);
  return is_pointer(plain) && (plain.tag() != DW_TAG_pointer_type || plain.name().starts_with('&'));
}

std::string without_package(const Die& die) {
  const std::string_view name = die.name();
  if (language_of(die) != "go" || name.starts_with("struct {")) return std::string(name);
  const size_t dot = name.substr(0, name.find('[')).rfind('.');
  return std::string(name.substr(dot + 1));
}

std::string type_name(const Die& type) {
  std::string suffix;
  std::string alias;
  Die die = type;
  for (int depth = 0; die && depth < kMaxDepth; ++depth, die = die.type()) {
    die = past_stub(die);
    if (die.tag() == DW_TAG_array_type) {
      for (const uint64_t length : array_lengths(die)) {
        suffix += "[" + (length != 0 ? std::to_string(length) : "") + "]";
      }
      alias.clear();
    } else if (is_pointer(die) && !is_alias(die) && die.name().empty()) {
      suffix.insert(0, "*");
      alias.clear();
    } else if (!is_alias(die)) {
      break;
    } else if (die.tag() == DW_TAG_typedef) {
      // A record's own name is the same for all its users. For a number, the typedef says more.
      if (!is_record(stripped(die))) return without_package(die) + suffix;
      alias = without_package(die);
    }
  }
  if (!die) return "void" + suffix;
  const bool nameless = die.name().empty() || die.name().starts_with("struct {");
  const std::string name = nameless ? alias : without_package(die);
  return name.empty() ? name : name + suffix;
}

bool is_closure(const Die& type) {
  const Die record = stripped(type);
  const std::string_view name = record.name();
  if (!name.empty()) return name.starts_with('{') || name.starts_with("<lambda");
  // gcc's record of what an OpenMP region shares.
  if (is_record(record) && record.number(DW_AT_artificial)) return true;
  if (language_of(record) != "c++") return false;
  // clang lists nothing but the captures, and makes it a class.
  return record.tag() == DW_TAG_class_type ||
         std::ranges::any_of(record.children(), [](const Die& member) {
           return member.name().starts_with("operator()") || member.name() == "<lambda>" ||
                  member.name() == "~<lambda>";
         });
}

bool is_library_type(const Die& type) {
  static std::unordered_map<const void*, bool> known;
  const Die record = stripped(type);
  const auto [entry, fresh] = known.try_emplace(record.raw()->addr);
  if (fresh) entry->second = is_library_record(record);
  return entry->second;
}

bool is_lock_type(Die type) {
  if (is_pointer(type)) return false;
  for (int depth = 0; type && depth < kMaxDepth; ++depth, type = type.type()) {
    if (sounds_like_lock(without_package(type))) return true;
    if (!is_alias(type)) break;
  }
  return false;
}

}  // namespace lw::naming
