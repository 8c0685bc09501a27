#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <span>
#include <string_view>
#include <system_error>

namespace lw {

// The known word that was most likely meant, if any is close.
std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> known);

// All of the text as a number, in `base` or after 0x in hexadecimal.
std::expected<uint64_t, std::errc> parse_number(std::string_view text, int base = 10);

}  // namespace lw
