// A thread works in its thread-local mailbox, while another posts to it through a pointer.
#include <stdatomic.h>

#include "workload.h"

struct Mailbox {
  alignas(64) atomic_ulong handled;
  APART atomic_ulong posted;
};

static _Thread_local struct Mailbox mailbox;

static void* post(void* argument) {
  struct Mailbox* recipient = argument;
  uintptr_t letters = 0;
  for (; running(); letters++) recipient->posted++;
  return (void*)letters;
}

static void* handle(void* unused) {
  (void)unused;
  const pthread_t postman = spawn(1, post, &mailbox);
  while (running()) mailbox.handled++;
  const uint64_t letters = join(postman);
  require(mailbox.posted == letters, "every letter arrived");
  return (void*)(mailbox.handled + letters);
}

int main(int argc, char** argv) {
  begin(argc, argv);
  const uint64_t operations = join(spawn(0, handle, nullptr));
  return finish(operations, mailbox.handled == 0);
}
