// A global array has a small slot for each of four threads.
#include "workload.h"

enum { kThreads = 4 };

struct Slot {
  APART uint64_t hits;
  uint64_t owner;
};

static struct Counters {
  alignas(64) struct Slot slots[kThreads];
} counters;

static void* count_hits(void* argument) {
  const uintptr_t self = (uintptr_t)argument;
  uintptr_t hits = 0;
  for (; running(); hits++) __atomic_fetch_add(&counters.slots[self].hits, 1, __ATOMIC_RELAXED);
  return (void*)hits;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  for (int i = 0; i < kThreads; i++) {
    counters.slots[i].owner = spawn(i, count_hits, (void*)(uintptr_t)i);
  }
  uint64_t total = 0;
  bool correct = true;
  for (int i = 0; i < kThreads; i++) {
    const uint64_t hits = join(counters.slots[i].owner);
    correct &= counters.slots[i].hits == hits;
    total += hits;
  }
  return finish(total, correct);
}
