#pragma once

#include <array>
#include <string_view>

namespace lw {

enum class Verdict { false_sharing, true_sharing, mixed, contended };
inline constexpr std::array<std::string_view, 4> kVerdictNames = {"false_sharing", "true_sharing",
                                                                  "mixed", "contended"};

// What showed that several CPUs use a line at once, weakest first.
enum class Basis { samples, watchpoints, hitm };
inline constexpr std::array<std::string_view, 3> kBasisNames = {"samples", "watchpoints", "hitm"};

}  // namespace lw
