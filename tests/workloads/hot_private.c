// Not contended: each thread spends all its time on a line of its own, and they swap CPUs often.
#include "hammer.h"

static atomic_ulong* counters[2];

static void* roam(void* argument) {
  atomic_ulong* counter = counters[(uintptr_t)argument];
  uintptr_t hits = 0;
  while (running()) {
    pin((int)((uintptr_t)argument + (uint64_t)(now() * 50) % 2));
    hits += hammer_for(0.002, counter);
  }
  return (void*)hits;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  for (int i = 0; i < 2; i++) counters[i] = allocate(sizeof(atomic_ulong));
  const pthread_t nomads[] = {spawn(0, roam, nullptr), spawn(1, roam, (void*)1)};
  const uint64_t hits = join(nomads[0]) + join(nomads[1]);
  return finish(hits, *counters[0] + *counters[1] == hits);
}
