#pragma once

#include <string>

#include "snapshot/problems.h"

namespace lw {

// What to change, in a sentence or two, in the terms of the program's language.
std::string suggest_fix(const Instance& instance, Verdict verdict, unsigned line_size);

}  // namespace lw
