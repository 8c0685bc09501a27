#include "naming/child/locals.h"

#include <unordered_map>

#include "naming/child/types.h"

namespace lw::naming {
namespace {

constexpr size_t kMaxResidences = 200'000;

void add_variable(Residence residence, const std::vector<AddressRange>& scope,
                  std::vector<Residence>& all) {
  auto location = residence.variable.own_attribute(DW_AT_location);
  const Die type = stripped(residence.variable.type());
  if (!location) return;
  Dwarf_Block lone;
  residence.fixed = ::dwarf_formblock(&*location, &lone) == 0;
  if (!residence.fixed && !is_pointer(type) && !is_record(type) &&
      type.tag() != DW_TAG_array_type) {
    return;
  }
  Dwarf_Addr base = 0;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  AddressRange code;
  for (ptrdiff_t next = 0; all.size() < kMaxResidences &&
                           (next = ::dwarf_getlocations(&*location, next, &base, &code.start,
                                                        &code.end, &ops, &count)) > 0;) {
    residence.expression = {ops, count};
    for (const AddressRange& range : residence.fixed ? scope : std::vector{code}) {
      residence.code = range;
      if (count != 0) all.push_back(residence);
    }
  }
}

void add_scope(const Die& scope, const Die& function, int depth, std::vector<Residence>& all) {
  const std::vector<AddressRange> ranges = scope.ranges();
  for (Die die = scope.first_child(); die && depth < kMaxDepth; die = die.next_sibling()) {
    switch (die.tag()) {
      case DW_TAG_variable:
      case DW_TAG_formal_parameter:
        add_variable({die, function}, ranges, all);
        break;
      case DW_TAG_inlined_subroutine:
        add_scope(die, die, depth + 1, all);
        break;
      case DW_TAG_lexical_block:
        add_scope(die, function, depth + 1, all);
        break;
      case DW_TAG_GNU_formal_parameter_pack:
        for (const Die& parameter : die.children())
          add_variable({parameter, function}, ranges, all);
        break;
      default:
        break;
    }
  }
}

}  // namespace

const std::vector<Residence>& residences_in(const Die& function) {
  static std::unordered_map<const void*, std::vector<Residence>> known;
  const auto [entry, fresh] = known.try_emplace(function.raw()->addr);
  if (fresh) add_scope(function, function, 0, entry->second);
  return entry->second;
}

std::optional<Value> frame_base(const Die& function, uint64_t address, Machine& machine) {
  auto attribute = function.attribute(DW_AT_frame_base);
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (!attribute || ::dwarf_getlocation_addr(&*attribute, address, &ops, &count, 1) != 1) {
    return std::nullopt;
  }
  return evaluate_number({ops, count}, machine);
}

}  // namespace lw::naming
