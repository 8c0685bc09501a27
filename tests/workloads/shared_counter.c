// True sharing: two threads add to one counter. The twin gives each a shard.
#include <stdatomic.h>

#include "workload.h"

static struct Tally {
  alignas(64) atomic_ulong votes;
} tallies[2];

static void* vote(void* argument) {
  struct Tally* tally = argument;
  uintptr_t cast = 0;
  for (; running(); cast++) atomic_fetch_add_explicit(&tally->votes, 1, memory_order_relaxed);
  return (void*)cast;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  const pthread_t voters[] = {spawn(0, vote, &tallies[0]), spawn(1, vote, &tallies[SHARDS - 1])};
  const uint64_t cast = join(voters[0]) + join(voters[1]);
  return finish(cast, tallies[0].votes + tallies[1].votes == cast);
}
