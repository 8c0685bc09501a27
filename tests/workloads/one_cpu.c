// Not contended: four threads write one line, but all on the same CPU.
#include "hammer.h"

enum { kThreads = 4 };

int main(int argc, char** argv) {
  begin(argc, argv);
  atomic_ulong* counts = allocate(kThreads * sizeof *counts);
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; i++) threads[i] = spawn(0, hammer, &counts[i]);
  uint64_t hits = 0;
  for (int i = 0; i < kThreads; i++) hits += join(threads[i]);
  return finish(hits, counts[0] + counts[1] + counts[2] + counts[3] == hits);
}
