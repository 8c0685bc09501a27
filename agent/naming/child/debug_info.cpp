#include "naming/child/debug_info.h"

#include <ctime>

#include "naming/child/types.h"

namespace lw::naming {
namespace {

constexpr std::clock_t kSearchTime = 15 * CLOCKS_PER_SEC;
// Types of one name that are kept; templates and headers repeat them in every unit.
constexpr size_t kMaxNamesakes = 8;

std::clock_t search_deadline = 0;

std::unordered_map<Dwarf*, DebugInfo*>& owners() {
  static std::unordered_map<Dwarf*, DebugInfo*> all;
  return all;
}

// The unit with the entries, which for split DWARF is in a .dwo file.
Die full_unit(const Die& unit) {
  uint8_t kind = 0;
  Dwarf_Die split{};
  ::dwarf_cu_info(unit.raw()->cu, nullptr, &kind, nullptr, &split, nullptr, nullptr, nullptr);
  return kind == DW_UT_skeleton && split.addr ? Die(split) : unit;
}

std::optional<uint64_t> operand_of(Dwarf_Attribute& location, const Dwarf_Op& op) {
  Dwarf_Attribute indexed;
  uint64_t value = 0;
  switch (op.atom) {
    case DW_OP_addr:
    case DW_OP_const4u:
    case DW_OP_const8u:
      return op.number;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
      if (::dwarf_getlocation_attr(&location, &op, &indexed) == 0 &&
          (::dwarf_formaddr(&indexed, &value) == 0 || ::dwarf_formudata(&indexed, &value) == 0)) {
        return value;
      }
      [[fallthrough]];
    default:
      return std::nullopt;
  }
}

}  // namespace

void renew_search_time() {
  search_deadline = std::clock() + kSearchTime;
}

void register_debug_info(Dwarf* dwarf, DebugInfo* info) {
  owners()[dwarf] = info;
}

DebugInfo* debug_info_of(const Die& die) {
  const auto found = owners().find(::dwarf_cu_getdwarf(die.raw()->cu));
  return found == owners().end() ? nullptr : found->second;
}

Die DebugInfo::find(const Spans& spans, uint64_t address) {
  const auto after = spans.upper_bound(address);
  if (after == spans.begin()) return {};
  const auto& span = std::prev(after)->second;
  return address < span.end ? span.die : Die();
}

// .debug_aranges would be quicker, but clang writes none, so it may cover only part of a file.
void DebugInfo::list_units() {
  if (!units_.empty()) return;
  Dwarf_Die top;
  for (Dwarf_CU* unit = nullptr;
       ::dwarf_get_units(dwarf(), unit, &unit, nullptr, nullptr, &top, nullptr) == 0;) {
    if (!top.addr) continue;
    for (const AddressRange& range : units_.emplace_back(top).ranges()) {
      unit_spans_.try_emplace(range.start, range.end, units_.back());
    }
  }
}

Die DebugInfo::unit_at(uint64_t address) {
  list_units();
  return find(unit_spans_, address);
}

Die DebugInfo::function_at(uint64_t address) {
  read_unit(unit_at(address));
  return find(functions_, address);
}

void DebugInfo::read_unit(const Die& unit) {
  if (!unit || !read_.insert(unit.raw()->addr).second) return;
  const Die full = full_unit(unit);
  register_debug_info(::dwarf_cu_getdwarf(full.raw()->cu), this);
  read_scope(full, 0);
}

void DebugInfo::read_scope(const Die& scope, int depth) {
  if (depth > kMaxDepth) return;
  for (Die die = scope.first_child(); die; die = die.next_sibling()) {
    switch (die.tag()) {
      case DW_TAG_variable:
        read_variable(die);
        break;
      case DW_TAG_subprogram:
        if (die.is_declaration()) break;
        for (const AddressRange& range : die.ranges()) {
          functions_.try_emplace(range.start, range.end, die);
        }
        read_scope(die, depth + 1);
        break;
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
      case DW_TAG_union_type:
        if (const auto name = die.name();
            !name.empty() && !die.is_declaration() && records_.count(name) < kMaxNamesakes) {
          records_.emplace(name, die);
        }
        [[fallthrough]];
      case DW_TAG_namespace:
      case DW_TAG_enumeration_type:
      case DW_TAG_lexical_block:
        read_scope(die, depth + 1);
        break;
      case DW_TAG_imported_unit:
        if (const Die shared = die.reference(DW_AT_import);
            shared && read_.insert(shared.raw()->addr).second) {
          read_scope(shared, depth + 1);
        }
        break;
      default:
        break;
    }
  }
}

void DebugInfo::read_variable(const Die& variable) {
  auto location = variable.own_attribute(DW_AT_location);
  if (!location) {
    if (!variable.is_declaration()) return;
    const std::string_view linkage = variable.linkage_name();
    externs_.try_emplace(linkage.empty() ? variable.name() : linkage, variable);
    return;
  }
  // libdw keeps every expression that it parses, so look before asking it to.
  Dwarf_Block bytes;
  if (::dwarf_formblock(&*location, &bytes) != 0 || bytes.length == 0 ||
      (bytes.data[0] >= DW_OP_lit0 && bytes.data[0] <= DW_OP_bregx)) {
    return;
  }
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (::dwarf_getlocation(&*location, &ops, &count) != 0 || count == 0) return;
  const auto address = operand_of(*location, ops[0]);
  if (address && count == 1 && *address != 0) globals_.try_emplace(*address, variable);
  if (address && count == 2 &&
      (ops[1].atom == DW_OP_form_tls_address || ops[1].atom == DW_OP_GNU_push_tls_address)) {
    thread_locals_.insert_or_assign(*address, variable);
  }
}

template <typename Find>
Die DebugInfo::search(Find find) {
  list_units();
  Die found = find();
  for (; !found && next_unit_ < units_.size() && std::clock() < search_deadline; found = find()) {
    read_unit(units_[next_unit_++]);
  }
  return found;
}

Variable DebugInfo::variable_at(uint64_t address, bool thread_local_storage, const Symbol* symbol) {
  const auto& defined = thread_local_storage ? thread_locals_ : globals_;
  uint64_t start = 0;
  const auto look = [&] {
    if (auto after = defined.upper_bound(address); after != defined.begin()) {
      start = (--after)->first;
      const uint64_t size = size_of(after->second.type());
      if (symbol && symbol->address == start) return after->second;
      // Discarded thread-locals are left at offset 0, where only the symbol can be believed.
      if (address - start < size && !(thread_local_storage && symbol)) return after->second;
    }
    // The unit of the accessing code declares the variable, which saves finding its definition.
    const auto declared = symbol ? externs_.find(symbol->name) : externs_.end();
    if (declared == externs_.end() || !symbol->global ||
        size_of(declared->second.type()) != symbol->size) {
      return Die();
    }
    start = symbol->address;
    return declared->second;
  };
  const Die found = search(look);
  return {found, start};
}

Die DebugInfo::definition_of(const Die& declaration) {
  const std::string wanted = declaration.qualified_name();
  size_t rejected = 0;
  return search([&] {
    if (records_.count(declaration.name()) == rejected) return Die();
    rejected = 0;
    Die found;
    for (auto [record, end] = records_.equal_range(declaration.name()); record != end; ++record) {
      ++rejected;
      if (record->second.qualified_name() != wanted) continue;
      // C lets each unit have a struct of its own under one name.
      if (found && size_of(found) != size_of(record->second)) return declaration;
      found = record->second;
    }
    return found;
  });
}

}  // namespace lw::naming
