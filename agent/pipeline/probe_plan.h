#pragma once

#include <vector>

#include "pipeline/options.h"
#include "profile/line.h"
#include "sources/burst.h"

// Which threads and words a burst watches. Four watchpoints cover half a line, and the busiest
// words may all be one thread's. So surveys first learn who uses each word; then each thread
// watches its own words, all at once.
namespace lw {

// A thread that may use a line.
struct Candidate {
  ProcessRef process;
  int tid = 0;
  uint64_t address = 0;  // of the line, in its process
};

// The threads seen on the line, last so that they are armed last, and before them as many others
// of the selected processes that map it as fit. `round` picks different others each time.
std::vector<Candidate> candidates_for(const Line& line, const Tracker& tracker,
                                      const Options& options, unsigned round);

// Whether a debugger or tracer is attached to one of their processes.
bool any_traced(const std::vector<Candidate>& candidates, const Roots& roots);

// All watch the same four words, from `offset` on.
std::vector<WatchedThread> plan_survey(const std::vector<Candidate>& candidates, unsigned offset,
                                       bool writes_only);

// Each watches the words that it is known to use. Empty unless there are two, and a writer.
// With `hurry_writers`, those that write watch nothing else, so that traps on their reads do not
// keep them from reaching a rare write.
std::vector<WatchedThread> plan_confirmation(const std::vector<Candidate>& candidates,
                                             const Line& line, bool hurry_writers);

}  // namespace lw
