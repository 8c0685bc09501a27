#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/snapshot.h"

// Names and paths come from watched processes. These functions make them plain text.
namespace lw {

// Valid UTF-8 of at most `max_bytes`, in which invalid bytes, control codes and invisible
// formatting are spelled out as \x1b or \u202e. A second call changes nothing.
std::string harmless(std::string_view text, size_t max_bytes = 4096);

// A copy for a report: every string harmless, every unmeasured counter zero, every real finite.
snapshot::Snapshot harmless(const snapshot::Snapshot& snapshot);

// The rest take harmless text, and measure it in terminal columns.
size_t display_width(std::string_view text);

// At most `columns` wide (4 or more). Template arguments go first, then the middle.
std::string shorten(std::string_view text, size_t columns);

// Lines of at most `columns`, broken at spaces where there are any.
std::vector<std::string> wrap(std::string_view text, size_t columns);

}  // namespace lw
