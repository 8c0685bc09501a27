// Not contended: two threads chase indices round one line, which was written only before that.
#include "workload.h"

struct Cycle {
  volatile uint64_t next[8];
};

static void* walk(void* argument) {
  const struct Cycle* cycle = argument;
  uintptr_t steps = 0;
  uint64_t at = 0;
  for (; running(); steps++) at = cycle->next[at];
  require(at == steps * 3 % 8, "the walk ends where it should");
  return (void*)steps;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  struct Cycle* cycle = allocate(sizeof *cycle);
  for (int i = 0; i < 8; i++) cycle->next[i] = (i + 3) % 8;
  const pthread_t walkers[] = {spawn(0, walk, cycle), spawn(1, walk, cycle)};
  const uint64_t steps = join(walkers[0]) + join(walkers[1]);
  return finish(steps, cycle->next[0] == 3);
}
