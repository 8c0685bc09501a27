// crowd SECONDS: 500 threads that work and sleep in turn, and count in neighbouring bytes.
#include <unistd.h>

#include "workloads/workload.h"

enum { kThreads = 500 };

static void* serve(void* count) {
  for (uint64_t state = 1; running(); usleep(20000)) {
    for (int i = 0; i < 2000; i++) {
      state = churn(state, 20);
      __atomic_fetch_add((uint8_t*)count, 1, __ATOMIC_RELAXED);
    }
  }
  return nullptr;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  uint8_t* counts = allocate(kThreads);
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; i++) threads[i] = spawn(i, serve, &counts[i]);
  for (int i = 0; i < kThreads; i++) join(threads[i]);
  return 0;
}
