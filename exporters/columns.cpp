#include "exporters/columns.h"

#include <fmt/core.h>

#include <algorithm>

#include "exporters/character.h"

namespace lw {
namespace {

// Where terminals disagree (spacing marks, the emoji selector), the larger width.
size_t width(int32_t code) {
  if (code < 0 || code == 0xfe0f || utf8proc_category(code) == UTF8PROC_CATEGORY_MC) return 1;
  return utf8proc_charwidth(code);
}

// The longest start of `text` that fits `columns`.
std::string_view head(std::string_view text, size_t columns) {
  size_t end = 0;
  while (end < text.size()) {
    const Character character = first_character(text.substr(end));
    if (width(character.code) > columns) break;
    columns -= width(character.code);
    end += character.bytes.size();
  }
  return text.substr(0, end);
}

// "Map<K, V<T>>::find" as "Map<...>::find". Operators such as << leave the name as it is.
std::string without_template_arguments(std::string_view name) {
  std::string out;
  int depth = 0;
  for (const char c : name) {
    if (c == '>' && --depth < 0) return std::string(name);
    if (depth == 0) out += c;
    if (c == '<' && depth++ == 0) out += kCut;
  }
  return depth == 0 && out.size() < name.size() ? out : std::string(name);
}

}  // namespace

size_t display_width(std::string_view text) {
  size_t columns = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    columns += width(character.code);
    text.remove_prefix(character.bytes.size());
  }
  return columns;
}

std::string shorten(std::string_view text, size_t columns) {
  if (display_width(text) <= columns) return std::string(text);
  std::string name = without_template_arguments(text);
  const size_t full = display_width(name);
  if (full <= columns) return name;
  // The end of a name says the most.
  const std::string_view start = head(name, (columns - kCut.size()) / 3);
  const size_t room = columns - kCut.size() - display_width(start);
  std::string_view end = std::string_view(name).substr(head(name, full - room).size());
  if (display_width(end) > room) end.remove_prefix(first_character(end).bytes.size());
  return fmt::format("{}{}{}", start, kCut, end);
}

std::vector<std::string> wrap(std::string_view text, size_t columns) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::string_view line = head(text, columns);
    if (line.size() < text.size()) {
      const size_t space = text.rfind(' ', line.size());
      if (space != std::string_view::npos && space > 0) line = text.substr(0, space);
    }
    lines.emplace_back(line);
    text.remove_prefix(std::min(text.find_first_not_of(' ', line.size()), text.size()));
  }
  return lines;
}

}  // namespace lw
