#pragma once

#include <utf8proc.h>

#include <cstdint>
#include <string_view>

namespace lw {

// Stands for text that is left out.
inline constexpr std::string_view kCut = "...";

struct Character {
  std::string_view bytes;
  int32_t code = -1;  // negative for a byte that is not UTF-8
};

inline Character first_character(std::string_view text) {
  int32_t code = -1;
  const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &code);
  if (length <= 0) return {.bytes = text.substr(0, 1)};
  return {text.substr(0, length), code};
}

}  // namespace lw
