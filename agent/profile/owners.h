#pragma once

#include <vector>

#include "profile/line.h"

namespace lw {

// Whose each use of the line is, in the order of the uses. As a rule that is its thread, given by
// its id. But a task that owns some bytes may move from thread to thread, as goroutines, the jobs
// of a pool and the rounds of a fork-join loop do. Its uses get a negative number of their own.
std::vector<int> owners_of(const Line& line);

}  // namespace lw
