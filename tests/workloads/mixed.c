// Both kinds in one line: two threads add to a total, and each to a field of its own.
#include <stdatomic.h>

#include "workload.h"

static struct Jobs {
  alignas(64) atomic_ulong total;
  atomic_ulong urgent;
  atomic_ulong routine;
} jobs[2];

static void* run_urgent(void* argument) {
  struct Jobs* queue = argument;
  while (running()) {
    queue->urgent++;
    queue->total++;
  }
  return (void*)queue->urgent;
}

static void* run_routine(void* argument) {
  struct Jobs* queue = argument;
  while (running()) {
    queue->total++;
    queue->routine++;
  }
  return (void*)queue->routine;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  const pthread_t urgent = spawn(0, run_urgent, &jobs[0]);
  uint64_t done = join(spawn(1, run_routine, &jobs[SHARDS - 1]));
  done += join(urgent);
  return finish(done, jobs[0].total + jobs[1].total == done);
}
