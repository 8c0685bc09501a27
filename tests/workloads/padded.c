// Not contended: two threads write adjacent words, but a line boundary lies between them.
#include "hammer.h"

static struct {
  alignas(128) char before[56];
  atomic_ulong left;
  atomic_ulong right;
} border;

int main(int argc, char** argv) {
  begin(argc, argv);
  const pthread_t threads[] = {spawn(0, hammer, &border.left), spawn(1, hammer, &border.right)};
  const uint64_t hits = join(threads[0]) + join(threads[1]);
  return finish(hits, border.left + border.right == hits);
}
