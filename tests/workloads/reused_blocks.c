// Not contended: each of two threads works in a heap block of its own. Every few milliseconds each
// frees the other's block, and malloc then hands it that same memory.
#include "hammer.h"

struct Request {
  char head[64];
  atomic_ulong progress[2];
  char body[64];
};

static struct Request* finished[2];
static pthread_barrier_t barrier;
static uint64_t reuses[2];
static bool go_on = true;

static void* process(void* argument) {
  const uintptr_t self = (uintptr_t)argument;
  uintptr_t steps = 0;
  uintptr_t freed = 0;
  uint64_t reused = 0;
  while (go_on) {
    struct Request* request = malloc(sizeof *request);
    require(request != nullptr, "malloc");
    reused += (uintptr_t)request == freed;
    request->progress[self] = 0;
    const uint64_t made = hammer_for(0.005, &request->progress[self]);
    require(request->progress[self] == made, "the request's progress");
    steps += made;
    finished[self] = request;
    pthread_barrier_wait(&barrier);
    freed = (uintptr_t)finished[!self];
    free(finished[!self]);
    if (self == 0) go_on = running() || steps == made;  // two rounds at least
    pthread_barrier_wait(&barrier);
  }
  reuses[self] = reused;
  return (void*)steps;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  pthread_barrier_init(&barrier, nullptr, 2);
  const pthread_t workers[] = {spawn(0, process, nullptr), spawn(1, process, (void*)1)};
  const uint64_t steps = join(workers[0]) + join(workers[1]);
  return finish(steps, reuses[0] > 0 && reuses[1] > 0);
}
