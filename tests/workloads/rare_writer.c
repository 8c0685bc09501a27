// Three threads read a limit all the time. A fourth, busy with other things, now and then writes
// the field next to it.
#include "workload.h"

enum { kReaders = 3 };

struct Config {
  volatile uint64_t limit;
  APART volatile uint64_t heartbeat;
};

static void* admit(void* argument) {
  const struct Config* config = argument;
  uintptr_t admitted = 0;
  uint64_t requests = 0;
  for (; running(); requests++) admitted += requests % 64 < config->limit;
  require(admitted == requests, "every request is under the limit");
  return (void*)admitted;
}

static void* housekeeping(void* argument) {
  struct Config* config = argument;
  uintptr_t beats = 0;
  while (running()) {
    churn(beats, 200);
    config->heartbeat = ++beats;
  }
  return (void*)beats;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  struct Config* config = allocate(sizeof *config);
  config->limit = 64;
  pthread_t readers[kReaders];
  for (int i = 0; i < kReaders; i++) readers[i] = spawn(1, admit, config);
  const uint64_t beats = join(spawn(0, housekeeping, config));
  uint64_t admitted = 0;
  for (int i = 0; i < kReaders; i++) admitted += join(readers[i]);
  return finish(admitted, config->heartbeat == beats);
}
