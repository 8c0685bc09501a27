// Not contended: two threads on two CPUs write one line, but in turns of two milliseconds.
#include <semaphore.h>

#include "hammer.h"

static alignas(64) atomic_ulong moves[8];
static alignas(64) sem_t turn[2];

static void* play(void* argument) {
  const uintptr_t self = (uintptr_t)argument;
  uintptr_t made = 0;
  while (running()) {
    if (sem_wait(&turn[self]) != 0) continue;
    made += hammer_for(0.002, &moves[self]);
    sem_post(&turn[!self]);
  }
  sem_post(&turn[!self]);
  return (void*)made;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  sem_init(&turn[0], 0, 1);
  sem_init(&turn[1], 0, 0);
  const pthread_t players[] = {spawn(0, play, nullptr), spawn(1, play, (void*)1)};
  const uint64_t made = join(players[0]) + join(players[1]);
  return finish(made, moves[0] + moves[1] == made);
}
