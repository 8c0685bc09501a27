// Each round starts two new threads, each with its own tally. They swap tallies from round to
// round.
#include "workload.h"

enum { kStepsOfRound = 1000000 };

struct Tally {
  APART uint64_t steps;
};

static void* advance(void* argument) {
  struct Tally* tally = argument;
  for (int i = 0; i < kStepsOfRound; i++) __atomic_fetch_add(&tally->steps, 1, __ATOMIC_RELAXED);
  return nullptr;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  struct Tally* tallies = allocate(2 * sizeof *tallies);
  uint64_t rounds = 0;
  for (; running(); rounds++) {
    const pthread_t first = spawn(0, advance, &tallies[rounds % 2]);
    const pthread_t second = spawn(1, advance, &tallies[1 - rounds % 2]);
    join(first);
    join(second);
  }
  const uint64_t steps = rounds * kStepsOfRound;
  return finish(2 * steps, tallies[0].steps == steps && tallies[1].steps == steps);
}
