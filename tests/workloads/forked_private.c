// Not contended: parent and child write the same address, but each has its own copy of the page.
#include <sys/wait.h>
#include <unistd.h>

#include "hammer.h"

static alignas(64) atomic_ulong requests[8];

int main(int argc, char** argv) {
  const pid_t child = fork();
  require(child >= 0, "fork");
  begin(argc, argv);
  const int self = child == 0;
  pin(self);
  const uint64_t hits = (uintptr_t)hammer(&requests[self]);
  const bool correct = requests[self] == hits && requests[!self] == 0;
  if (child == 0) return !correct;
  int status;
  return finish(hits, waitpid(child, &status, 0) == child && status == 0 && correct);
}
