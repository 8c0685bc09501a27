#include "naming/child/data_names.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "naming/child/spelling.h"
#include "naming/child/types.h"

namespace lw::naming {
namespace {

bool is_user_member(const Step& step) {
  if (step.member.empty()) return false;
  const Die record = completed(step.record);
  return !is_library_type(record) || record.name().starts_with("pair<");
}

// Rust numbers a tuple's fields __0, __1; captured variables get a prefix.
std::string member_name(const Step& step) {
  std::string_view name = step.member;
  const bool closure = is_closure(step.record);
  if (closure && name.starts_with("_ref__")) name.remove_prefix(4);
  if (name.starts_with("__") && name.size() > 2 && (closure || std::isdigit(name[2] & 0x7f))) {
    name.remove_prefix(2);
  }
  // Rust captures `bank.total` as bank__total.
  if (closure && language_of(step.record) == "rust") {
    return absl::StrReplaceAll(std::string(name), {{"__", "."}});
  }
  return std::string(name.starts_with("_vptr") ? "(vtable pointer)" : name);
}

void enclose(DataName& name, std::string array, const Step& element) {
  if (!element.index) name.enclosures.clear();
  name.enclosures.push_back(
      {std::move(array), type_name(element.type), element.element_size, element.offset});
}

// Rust's Mutex<T> holds the lock and what it guards.
bool is_guarded_data(const Step& step) {
  return step.member == "data" && language_of(step.record) == "rust";
}

// Adds the user's members and the array elements among `steps` to the text.
void spell(DataName& name, const Die& root, std::span<const Step> steps) {
  name.lock = is_lock_type(root) &&
              (steps.empty() || (steps.front().record && is_library_type(completed(root))));
  for (const Step& step : steps) {
    if (!step.record) {
      if (step.bytes_only || name.lock) break;
      enclose(name, name.text, step);
      const std::string index = "[" + (step.index ? std::to_string(*step.index) : "") + "]";
      name.text += index;
      name.field += index;
    } else if (is_user_member(step)) {
      const bool wrapped = size_of(step.type) == size_of(completed(step.record));
      // The one word of the user's own spin lock adds nothing to the lock's name.
      if (name.lock && wrapped) break;
      const std::string member = member_name(step);
      name.text += "." + member;
      // A wrapper's only member cannot be moved, but the wrapper can.
      if (name.field.empty() || !wrapped || stripped(step.type).tag() == DW_TAG_array_type)
        name.field = member;
      name.lock = (member == "lock" || member == "mutex") && !is_pointer(step.type) &&
                  !is_record(stripped(step.type));
    } else if (is_guarded_data(step)) {
      name.lock = false;
    }
    name.lock |= is_lock_type(step.type);
  }
}

void set_declaration(DataName& name, const Die& die) {
  name.file = die.file();
  name.line = name.file.empty() ? 0 : die.number(DW_AT_decl_line).value_or(0);
}

// Go gives the line of a type on its typedef, and no file.
bool declare_by_type(DataName& name, std::span<const Step> steps) {
  const auto first = std::ranges::find_if(steps, [](const Step& step) {
    return step.record && !is_library_type(completed(step.record));
  });
  if (first != steps.end()) set_declaration(name, completed(first->record));
  return !name.file.empty();
}

std::string variable_name(const Die& variable) {
  const std::string_view language = language_of(variable);
  if (language == "go") return without_package(variable);
  if (language != "rust") return variable.qualified_name(false);
  // thread_local! and lazy_static! declare a static of their own inside the user's name.
  const std::vector<Die> scopes = variable.scopes();
  const auto is_constant = [](const Die& scope) {
    return !scope.name().empty() &&
           scope.name().find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") ==
               std::string_view::npos;
  };
  const auto outer = std::ranges::find_if(scopes, is_constant);
  return std::string(outer != scopes.end() ? outer->name() : variable.name());
}

}  // namespace

const Step* last_user_member(const Path& path) {
  const auto last = std::find_if(path.steps.rbegin(), path.steps.rend(), is_user_member);
  return last == path.steps.rend() ? nullptr : &*last;
}

DataName name_in_variable(const Die& variable, const Path& path) {
  DataName name{.type = type_name(path.root)};
  name.text = name.field = name.variable = variable_name(variable);
  spell(name, path.root, path.steps);
  if (!declare_by_type(name, path.steps)) set_declaration(name, variable);
  return name;
}

DataName name_in_type(const Path& path) {
  const auto first = std::ranges::find_if(path.steps, [](const Step& step) {
    return step.record && !is_library_type(completed(step.record)) && !is_closure(step.record) &&
           !type_name(step.record).empty();
  });
  const Step* last = last_user_member(path);
  if (first == path.steps.end() || !last || last < &*first) return {};
  DataName name{.type = type_name(first->record)};
  name.text = name.type;
  for (const Step& outer : std::span(path.steps.begin(), first)) {
    if (!outer.record) enclose(name, type_name(outer.type) + "[]", outer);
  }
  name.enclosures.push_back({"", name.type, size_of(completed(first->record)), first->in_record});
  const std::span steps(first, path.steps.end());
  spell(name, first->record, steps);
  name.lock |=
      is_lock_type(first->record) && size_of(last->type) == size_of(completed(first->record));
  declare_by_type(name, steps);
  return name;
}

DataName name_in_library_type(const Path& path) {
  constexpr size_t kLongestType = 48;
  DataName name;
  std::string type;
  for (const Step& step : path.steps) {
    if (!step.record) continue;
    if (type.empty()) type = type_name(step.record);
    name.lock = is_lock_type(step.record);
    if (name.lock) break;
    if (!step.member.empty() && size_of(step.type) < size_of(completed(step.record))) {
      name.field = step.member;
    }
  }
  if (type.empty() || (name.field.empty() && !name.lock)) return {};
  if (const size_t open = type.find('<'); type.size() > kLongestType && open != std::string::npos) {
    type = type.substr(0, open) + "<...>";
  }
  name.text = name.field.empty() ? type : type + "." + name.field;
  return name;
}

DataName name_in_closure(const Path& path) {
  const auto first = std::ranges::find_if(
      path.steps, [](const Step& step) { return is_user_member(step) && is_closure(step.record); });
  if (first == path.steps.end()) return {};
  DataName name = name_by_origin(member_name(*first), {first->type, {first + 1, path.steps.end()}});
  // What is captured by reference is elsewhere; these bytes are its address.
  if (is_reference(first->type)) name.text = name.field = '&' + name.text;
  return name;
}

DataName name_by_origin(const std::string& origin, const Path& path) {
  DataName name{.text = origin, .type = type_name(path.root)};
  name.field = origin.substr(origin.rfind('.') + 1);
  spell(name, path.root, path.steps);
  return name;
}

DataName name_by_symbol(const std::string& symbol, uint64_t offset) {
  DataName name{.text = offset == 0 ? symbol : fmt::format("{}+{:#x}", symbol, offset)};
  name.variable = symbol;
  return name;
}

DataName name_static_data(Binary& binary, uint64_t address, unsigned size,
                          bool thread_local_storage) {
  const Symbol* symbol = binary.symbols(thread_local_storage ? STT_TLS : STT_OBJECT).at(address);
  DebugInfo* info = binary.debug_info();
  const Variable variable =
      info ? info->variable_at(address, thread_local_storage, symbol) : Variable();
  DataName name;
  if (variable.die) {
    const auto offset = static_cast<int64_t>(address - variable.address);
    Path path = locate(variable.die.type(), {offset, size});
    // The address is certain, so the first byte decides where the size does not fit.
    if (path.fit == Fit::none) path = locate(variable.die.type(), {offset, 1});
    name = name_in_variable(variable.die, path);
    if (path.fit == Fit::none) name.text = name_by_symbol(name.variable, offset).text;
  } else if (symbol) {
    name = name_by_symbol(demangled(symbol->name), address - symbol->address);
  }
  name.thread_local_storage = thread_local_storage && !name.text.empty();
  return name;
}

}  // namespace lw::naming
