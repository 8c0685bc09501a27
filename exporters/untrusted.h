#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "snapshot/snapshot.h"

// Names and paths come from watched processes. These functions make them plain text.
namespace lw {

// Valid UTF-8 of at most `max_bytes`, in which invalid bytes, control codes and invisible
// formatting are spelled out as \x1b or \u202e. A second call changes nothing.
std::string harmless(std::string_view text, size_t max_bytes = 4096);

// A copy for a report: every string harmless, every unmeasured counter zero, every real finite.
snapshot::Snapshot harmless(const snapshot::Snapshot& snapshot);

}  // namespace lw
