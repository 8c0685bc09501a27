#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// These take harmless text, and measure it in terminal columns.
namespace lw {

size_t display_width(std::string_view text);

// At most `columns` wide (4 or more). Template arguments go first, then the middle.
std::string shorten(std::string_view text, size_t columns);

// Lines of at most `columns`, broken at spaces where there are any.
std::vector<std::string> wrap(std::string_view text, size_t columns);

}  // namespace lw
