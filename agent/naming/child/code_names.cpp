#include "naming/child/code_names.h"

#include <algorithm>

#include "naming/child/vocabulary.h"

namespace lw::naming {
namespace {

std::string function_name(const Die& function) {
  const std::string_view linkage = function.linkage_name();
  return language_of_symbol(linkage).empty() ? function.qualified_name() : demangled(linkage);
}

// The function and the instances inlined in it around `address`, outermost first.
std::vector<Die> inlined_at(const Die& function, uint64_t address) {
  std::vector<Die> chain = {function};
  int depth = 0;
  for (Die die = function.first_child(); die && depth < kMaxDepth;) {
    const bool inlined = die.tag() == DW_TAG_inlined_subroutine;
    if ((inlined || die.tag() == DW_TAG_lexical_block) && ::dwarf_haspc(die.raw(), address) > 0) {
      if (inlined) chain.push_back(die);
      die = die.first_child();
      ++depth;
    } else {
      die = die.next_sibling();
    }
  }
  return chain;
}

void set_line(Frame& frame, const Die& unit, uint64_t address) {
  Dwarf_Line* row = unit ? ::dwarf_getsrc_die(unit.raw(), address) : nullptr;
  int line = 0;
  if (!row || ::dwarf_lineno(row, &line) != 0) return;
  frame.file = source_path(unit, ::dwarf_linesrc(row, nullptr, nullptr));
  frame.line = std::max(line, 0);
}

}  // namespace

bool is_library_function(const Die& function) {
  return is_library_source(function.file()) || is_library_name(function_name(function));
}

std::vector<SourceFrame> frames_at(Binary& binary, uint64_t address) {
  const Symbol* symbol = binary.symbols(STT_FUNC).at(address);
  Frame place{.module = binary.name()};
  if (DebugInfo* info = binary.debug_info()) set_line(place, info->unit_at(address), address);
  std::vector<SourceFrame> frames;
  if (const Die function = binary.function_at(address)) {
    std::vector<Die> chain = inlined_at(function, address);
    for (; !chain.empty(); chain.pop_back()) {
      const Die& die = chain.back();
      place.function = function_name(die);
      frames.push_back({place, is_library_function(die), language_of(die)});
      place.file = die.file(DW_AT_call_file);
      place.line = die.number(DW_AT_call_line).value_or(0);
    }
  } else {
    frames.push_back({place});
  }

  // glibc defines ___pthread_mutex_lock, and exports it under the name that people know.
  SourceFrame& outermost = frames.back();
  std::string& name = outermost.frame.function;
  if (symbol && (name.empty() || (name.starts_with("__") && symbol->global))) {
    name = demangled(symbol->name);
    outermost.library |= is_library_name(name);
    if (outermost.language.empty()) {
      outermost.language = binary.is_go() ? "go" : language_of_symbol(symbol->name);
    }
  }
  // The C library's own inlined helpers mean nothing to its callers.
  if (is_library_binary(binary.name())) {
    outermost.library = true;
    frames.erase(frames.begin(), frames.end() - 1);
  }
  return frames;
}

void choose_site(const std::vector<std::vector<SourceFrame>>& calls, Names& names) {
  std::vector<SourceFrame> all;
  for (const auto& call : calls) all.insert(all.end(), call.begin(), call.end());
  const auto is_users = [](const SourceFrame& frame) { return !frame.library; };
  const auto accessing = all.begin() + static_cast<ptrdiff_t>(calls.front().size()) - 1;
  const auto user = std::ranges::find_if(all, is_users);

  // A lock function, or one in another binary, says something that the user's line does not. An
  // atomic operation that was merely not inlined says nothing.
  auto site = user;
  if (user == all.end() || (user > accessing && (sounds_like_lock(accessing->frame.function) ||
                                                 user->frame.module != accessing->frame.module))) {
    site = accessing;
  }
  names.site = site->frame;
  names.language = user == all.end() ? site->language : user->language;
  if (calls.size() == 1) return;
  for (auto caller = site + 1; caller != all.end(); ++caller) {
    if ((user == all.end() || is_users(*caller)) && !caller->frame.function.empty()) {
      names.callers.push_back(caller->frame);
    }
  }
}

}  // namespace lw::naming
