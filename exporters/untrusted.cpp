#include "exporters/untrusted.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>

#include "exporters/schema.h"

namespace lw {
namespace {

constexpr std::string_view kCut = "...";
// No script needs more marks on one letter, and a tall stack of them covers its neighbours.
constexpr unsigned kMaxMarks = 4;

struct Character {
  std::string_view bytes;
  int32_t code = -1;  // negative for a byte that is not UTF-8
};

Character first_character(std::string_view text) {
  int32_t code = -1;
  const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &code);
  if (length <= 0) return {.bytes = text.substr(0, 1)};
  return {text.substr(0, length), code};
}

bool printable(int32_t code) {
  static constexpr std::array kHidden = {
      UTF8PROC_CATEGORY_CN, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CF, UTF8PROC_CATEGORY_CS,
      UTF8PROC_CATEGORY_CO, UTF8PROC_CATEGORY_ZL, UTF8PROC_CATEGORY_ZP};
  return code >= 0 && !std::ranges::contains(kHidden, utf8proc_category(code));
}

// Where terminals disagree (spacing marks, the emoji selector), the larger width.
size_t width(int32_t code) {
  if (code < 0 || code == 0xfe0f || utf8proc_category(code) == UTF8PROC_CATEGORY_MC) return 1;
  return utf8proc_charwidth(code);
}

std::string spelled_out(const Character& character) {
  if (character.bytes.size() == 1) {
    return fmt::format("\\x{:02x}", static_cast<uint8_t>(character.bytes[0]));
  }
  if (character.code <= 0xffff) return fmt::format("\\u{:04x}", character.code);
  return fmt::format("\\U{:08x}", character.code);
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

// Walks the schema, so that no string that a report can show is missed.
struct Cleaner {
  uint64_t measured = 0;

  template <typename T>
  void key(std::string_view /*name*/, T& value, schema::Presence /*presence*/ = {}) {
    clean(value);
  }
  template <typename Body>
  void group(std::string_view /*name*/, Body body, schema::Presence /*presence*/ = {}) {
    body(*this);
  }
  static void counters(Counts& counts, uint64_t mask) {
    for (size_t i = 0; i < counts.size(); ++i) {
      if (!(mask >> i & 1)) counts[i] = 0;
    }
  }
  static bool wants(bool /*known*/) { return true; }

  static void clean(std::string& text) { text = harmless(text); }
  static void clean(double& real) { real = std::isfinite(real) && real > 0 ? real : 0; }
  static void clean(schema::Fraction& fraction) {
    clean(fraction.value);
    fraction.value = std::min(fraction.value, 1.0);
  }
  static void clean(std::map<int, std::string>& threads) {
    for (auto& [tid, name] : threads) clean(name);
  }
  static void clean(std::map<std::string, uint64_t>& reasons) {
    for (const auto& [reason, count] : std::exchange(reasons, {})) {
      reasons[harmless(reason)] += count;
    }
  }
  template <typename T>
  void clean(std::vector<T>& values) {
    for (T& value : values) clean(value);
  }
  template <typename T>
  void clean(T& value) {
    if constexpr (schema::Record<T, Cleaner>) schema::describe(*this, value);
  }
};

}  // namespace

std::string harmless(std::string_view text, size_t max_bytes) {
  std::string out;
  size_t cut = 0;  // the last end of a character that leaves room for kCut
  unsigned marks = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    text.remove_prefix(character.bytes.size());
    marks = character.code >= 0 && utf8proc_charwidth(character.code) == 0 ? marks + 1 : 0;
    if (printable(character.code) && marks <= kMaxMarks) {
      out += character.bytes;
    } else {
      out += spelled_out(character);
    }
    if (out.size() > max_bytes) return out.substr(0, cut).append(kCut);
    if (out.size() + kCut.size() <= max_bytes) cut = out.size();
  }
  return out;
}

snapshot::Snapshot harmless(const snapshot::Snapshot& snapshot) {
  snapshot::Snapshot copy = snapshot;
  copy.measured = (copy.measured | LW_BIT(SAMPLES)) & ((1ULL << LW_COUNTER_COUNT) - 1);
  Cleaner().clean(copy);
  return copy;
}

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
