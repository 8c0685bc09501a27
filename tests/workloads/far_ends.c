// The two busy fields are the first and the last word of a line, with cold ones between.
#include <stdatomic.h>

#include "workload.h"

typedef struct Journal {
  _Atomic uint64_t appended;
  char path[48];
  APART _Atomic uint64_t flushed;
} Journal;

static void* append(void* journal) {
  uintptr_t records = 0;
  for (; running(); records++) atomic_fetch_add(&((Journal*)journal)->appended, 1);
  return (void*)records;
}

static void* flush(void* argument) {
  Journal* journal = argument;
  uintptr_t position = 0;
  while (running()) atomic_store(&journal->flushed, ++position);
  return (void*)position;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  Journal* journal = allocate(sizeof(Journal));
  snprintf(journal->path, sizeof journal->path, "journal.log");
  const pthread_t appender = spawn(0, append, journal);
  const uint64_t flushed = join(spawn(1, flush, journal));
  const uint64_t appended = join(appender);
  return finish(appended + flushed, journal->appended == appended && journal->flushed == flushed);
}
