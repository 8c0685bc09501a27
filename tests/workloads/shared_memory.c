// Two processes map one scoreboard, at different addresses, and each updates its own field.
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

struct Scoreboard {
  atomic_ulong served;
  APART atomic_ulong dropped;
};

static struct Scoreboard* attach(int file) {
  void* memory =
      mmap(nullptr, sizeof(struct Scoreboard), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(memory != MAP_FAILED, "mmap");
  return memory;
}

static bool serve(struct Scoreboard* board) {
  uint64_t served = 0;
  for (; running(); served++) board->served++;
  return board->served == served;
}

static bool shed_load(struct Scoreboard* board) {
  uint64_t dropped = 0;
  while (running()) dropped = ++board->dropped;
  return board->dropped == dropped;
}

int main(int argc, char** argv) {
  const int file = memfd_create("scoreboard", 0);
  require(file >= 0 && ftruncate(file, sizeof(struct Scoreboard)) == 0, "memfd_create");
  struct Scoreboard* board = attach(file);
  const pid_t child = fork();
  require(child >= 0, "fork");
  begin(argc, argv);
  pin(child == 0);
  if (child == 0) return !shed_load(attach(file));
  const bool correct = serve(board);
  int status;
  require(waitpid(child, &status, 0) == child && status == 0, "the child's results");
  return finish(board->served + board->dropped, correct);
}
