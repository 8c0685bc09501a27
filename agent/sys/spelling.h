#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace lw {

// The known word that was most likely meant, if any is close.
std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> known);

}  // namespace lw
