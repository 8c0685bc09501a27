#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "exporters/baseline.h"
#include "snapshot/snapshot.h"
#include "sys/result.h"

namespace lw {

inline constexpr size_t kMaxJsonBytes = 64 << 20;

// The report that docs/reports.md describes.
std::string render_json(const snapshot::Snapshot& snapshot, const Comparison* comparison = nullptr);

// Reads what this or an earlier release wrote. Keys that it does not know are ignored.
Result<snapshot::Snapshot> parse_json(std::string_view text);

}  // namespace lw
