#include "exporters/untrusted.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>

#include "exporters/character.h"
#include "exporters/schema.h"

namespace lw {
namespace {

// No script needs more marks on one letter, and a tall stack of them covers its neighbours.
constexpr unsigned kMaxMarks = 4;

bool printable(int32_t code) {
  static constexpr std::array kHidden = {
      UTF8PROC_CATEGORY_CN, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CF, UTF8PROC_CATEGORY_CS,
      UTF8PROC_CATEGORY_CO, UTF8PROC_CATEGORY_ZL, UTF8PROC_CATEGORY_ZP};
  return code >= 0 && !std::ranges::contains(kHidden, utf8proc_category(code));
}

std::string spelled_out(const Character& character) {
  if (character.bytes.size() == 1) {
    return fmt::format("\\x{:02x}", static_cast<uint8_t>(character.bytes[0]));
  }
  if (character.code <= 0xffff) return fmt::format("\\u{:04x}", character.code);
  return fmt::format("\\U{:08x}", character.code);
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
  if (text.size() <= max_bytes && std::ranges::all_of(text, absl::ascii_isprint)) {
    return std::string(text);
  }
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

}  // namespace lw
