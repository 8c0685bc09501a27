#pragma once

#include "profile/line.h"
#include "profile/verdict.h"

namespace lw {

// Of a contended line: do its threads fight over the same bytes, or only over the line?
Verdict judge(const Line& line);

// The verdict for time that was lost to false and to true sharing in these parts.
Verdict verdict_of(double falsely, double truly);

}  // namespace lw
