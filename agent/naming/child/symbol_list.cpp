#include "naming/child/symbol_list.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>

#include "naming/wire.h"

namespace lw::naming {
namespace {

constexpr size_t kMaxFileSize = 512 << 20;
// kallsyms has no sizes. A symbol further than this from the next ends a section or a module.
constexpr uint64_t kMaxKernelSymbol = 1 << 20;

void for_each_line(const Fd& file, const std::function<void(std::string_view)>& visit) {
  std::array<char, 65536> chunk;
  std::string line;
  ssize_t got = 0;
  for (size_t total = 0;
       total < kMaxFileSize && (got = ::read(file.get(), chunk.data(), chunk.size())) > 0;
       total += got) {
    for (const char c : std::string_view(chunk.data(), got)) {
      if (c == '\n') {
        visit(line);
        line.clear();
      } else if (c != '\r' && line.size() < 2 * kMaxText) {
        line += c;
      }
    }
  }
  visit(line);
}

// Takes a hexadecimal number and the spaces after it from the front of `text`.
bool take_number(std::string_view& text, uint64_t& number) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, 16);
  const size_t next = text.find_first_not_of(" \t", end - text.begin());
  if (error != std::errc() || next == std::string_view::npos || text.begin() + next == end) {
    return false;
  }
  text.remove_prefix(next);
  return true;
}

// The linker's marks for the bounds of sections, which remain even where variables are left out.
bool is_section_mark(std::string_view name) {
  constexpr std::string_view kMarks[] = {"_text",  "_stext", "_etext",     "_sdata",
                                         "_edata", "_end",   "_sinittext", "_einittext"};
  return std::ranges::find(kMarks, name) != std::end(kMarks) || name.starts_with("__start") ||
         name.starts_with("__stop") || name.starts_with("__end") ||
         (name.starts_with("__") && (name.ends_with("_start") || name.ends_with("_begin") ||
                                     name.ends_with("_end") || name.ends_with("_stop")));
}

}  // namespace

SymbolList SymbolList::from_kallsyms(const Fd& file) {
  SymbolList list;
  for_each_line(file, [&](std::string_view line) {
    Entry entry;
    // Addresses read as 0 without the privilege to see them.
    if (!take_number(line, entry.start) || entry.start == 0 || line.size() < 3) return;
    entry.code = std::string_view("tTwW").find(line[0]) != std::string_view::npos;
    entry.name = line.substr(2, line.find('\t') - 2);
    if (!entry.code && is_section_mark(entry.name)) entry.name.clear();
    list.entries_.push_back(std::move(entry));
  });
  // Of the symbols at one address, the last gets the size.
  std::ranges::stable_sort(list.entries_, {}, [](const Entry& entry) {
    return std::pair(entry.start, !entry.name.empty() && !is_section_mark(entry.name));
  });
  for (auto entry = list.entries_.begin(); entry != list.entries_.end(); ++entry) {
    const uint64_t gap = entry + 1 == list.entries_.end() ? ~0ULL : entry[1].start - entry->start;
    const uint64_t least = entry->code ? 4096 : 8;
    entry->size = entry->name.empty() ? 0 : gap <= kMaxKernelSymbol ? gap : least;
  }
  return list;
}

SymbolList SymbolList::from_perf_map(const Fd& file) {
  SymbolList list;
  for_each_line(file, [&](std::string_view line) {
    Entry entry;
    if (!take_number(line, entry.start) || !take_number(line, entry.size)) return;
    entry.name = line;
    list.entries_.push_back(std::move(entry));
  });
  return list;
}

// From the end, as a runtime reuses addresses and appends what is there now.
const SymbolList::Entry* SymbolList::at(uint64_t address, bool code) const {
  const auto found = std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) {
    return address - entry.start < entry.size && entry.code == code;
  });
  return found == entries_.rend() ? nullptr : &*found;
}

void name_jit_code(std::string_view symbol, Names& names) {
  // HotSpot writes "long com.example.Queue.take(int, long)".
  const size_t space = symbol.find(' ');
  const size_t open = symbol.find('(');
  if (space < open && open != std::string_view::npos && symbol.ends_with(')')) {
    const std::string_view method = symbol.substr(space + 1, open - space - 1);
    if (method.find('.') != std::string_view::npos &&
        method.find_first_of(" :") == std::string_view::npos) {
      symbol = method;
      names.language = "java";
    }
  }
  names.site.function = symbol;
}

}  // namespace lw::naming
