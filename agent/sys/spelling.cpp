#include "sys/spelling.h"

#include <algorithm>
#include <charconv>
#include <vector>

namespace lw {
namespace {

// Insertions, deletions, changes, and swaps of neighbours.
size_t edits(std::string_view a, std::string_view b) {
  std::vector table(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& cell = table[i][j] = i + j;
      if (!i || !j) continue;
      cell = std::min(
          {table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cell = std::min(cell, table[i - 2][j - 2] + 1);
      }
    }
  }
  return table[a.size()][b.size()];
}

}  // namespace

std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> known) {
  constexpr size_t kLongestWord = 64;
  if (word.empty() || word.size() > kLongestWord) return std::nullopt;
  std::optional<std::string_view> best;
  size_t fewest = word.size() / 3 + 2;
  for (const std::string_view other : known) {
    if (const size_t count = edits(word, other); count < std::min(fewest, word.size())) {
      fewest = count;
      best = other;
    }
  }
  if (best) return best;
  const auto longer = std::ranges::find_if(known, [&](std::string_view other) {
    return word.size() > 1 && (other.starts_with(word) || other.ends_with(word));
  });
  return longer == known.end() ? std::nullopt : std::optional(*longer);
}

std::expected<uint64_t, std::errc> parse_number(std::string_view text, int base) {
  if (text.starts_with("0x")) {
    text.remove_prefix(2);
    base = 16;
  }
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc()) return std::unexpected(error);
  if (end != text.end()) return std::unexpected(std::errc::invalid_argument);
  return value;
}

}  // namespace lw
