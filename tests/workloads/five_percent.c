// Two threads compute alone for 95% of each frame, then publish results side by side. The clock
// divides the frame, so that the share does not depend on the machine.
#include <stdatomic.h>

#include "workload.h"

static const double kFramesPerSecond = 137;

struct Results {
  atomic_ulong vertices;
  APART atomic_ulong pixels;
};

static bool time_to_publish(void) {
  return (uint64_t)(now() * kFramesPerSecond * 20) % 20 == 0;
}

static uintptr_t publish_vertices(struct Results* results) {
  for (int i = 0; i < 200; i++) results->vertices++;
  return 200;
}

static uintptr_t publish_pixels(struct Results* results) {
  for (int i = 0; i < 200; i++) results->pixels += 4;
  return 200;
}

struct Stage {
  uintptr_t (*publish)(struct Results*);
  struct Results* results;
};

static void* render(void* argument) {
  const struct Stage stage = *(struct Stage*)argument;
  uintptr_t published = 0;
  while (running()) {
    if (time_to_publish()) {
      published += stage.publish(stage.results);
    } else {
      churn(published, 2000);
    }
  }
  return (void*)published;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  struct Results* results = allocate(sizeof *results);
  struct Stage geometry = {publish_vertices, results};
  struct Stage shading = {publish_pixels, results};
  const pthread_t threads[] = {spawn(0, render, &geometry), spawn(1, render, &shading)};
  const uint64_t published = join(threads[0]) + join(threads[1]);
  return finish(published, results->vertices + results->pixels / 4 == published);
}
