// Not contended: each thread spends all its time on a line of its own, and they swap CPUs often.
#include "hammer.h"

static void* roam(void* argument) {
  atomic_ulong* counter = allocate(sizeof *counter);
  uintptr_t hits = 0;
  while (running()) {
    pin((int)((uintptr_t)argument + (uint64_t)(now() * 50) % 2));
    hits += hammer_for(0.002, counter);
  }
  require(*counter == hits, "the counter has every hit");
  return (void*)hits;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  const pthread_t nomads[] = {spawn(0, roam, NULL), spawn(1, roam, (void*)1)};
  const uint64_t hits = join(nomads[0]) + join(nomads[1]);
  return finish(hits, hits > 0);
}
