// Two tasks each have their own cursor, and change threads every few milliseconds, as in a pool.
#include "workload.h"

enum { kStepsOfSlice = 1000000 };

struct Cursors {
  uint64_t scanned;
  APART uint64_t emitted;
};

static struct Cursors* cursors;
static pthread_barrier_t slice_ends;
static bool more = true;

__attribute__((noinline)) static void scan(struct Cursors* at) {
  for (int i = 0; i < kStepsOfSlice; i++) __atomic_fetch_add(&at->scanned, 1, __ATOMIC_RELAXED);
}

__attribute__((noinline)) static void emit(struct Cursors* at) {
  for (int i = 0; i < kStepsOfSlice; i++) __atomic_fetch_add(&at->emitted, 1, __ATOMIC_RELAXED);
}

static void* run_tasks(void* argument) {
  uintptr_t slices = 0;
  for (; more; slices++) {
    ((slices + (uintptr_t)argument) % 2 ? scan : emit)(cursors);
    if (pthread_barrier_wait(&slice_ends) != 0) more = running();
    pthread_barrier_wait(&slice_ends);
  }
  return (void*)(slices * kStepsOfSlice);
}

int main(int argc, char** argv) {
  begin(argc, argv);
  cursors = allocate(sizeof *cursors);
  pthread_barrier_init(&slice_ends, nullptr, 2);
  const pthread_t first = spawn(0, run_tasks, (void*)0);
  const pthread_t second = spawn(1, run_tasks, (void*)1);
  const uint64_t steps = join(first);
  join(second);
  return finish(2 * steps, cursors->scanned == steps && cursors->emitted == steps);
}
