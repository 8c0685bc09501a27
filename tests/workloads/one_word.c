// Two 4-byte fields in one 8-byte word, which a watchpoint's address cannot tell apart.
#include "workload.h"

static struct Sequence {
  alignas(64) uint32_t inbound;
  APART uint32_t outbound;
} sequence;

static void* stamp(void* counter) {
  uintptr_t stamps = 0;
  for (; running(); stamps++) __sync_fetch_and_add((uint32_t*)counter, 1);
  return (void*)stamps;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  const pthread_t inbound = spawn(0, stamp, &sequence.inbound);
  const uint64_t out = join(spawn(1, stamp, &sequence.outbound));
  const uint64_t in = join(inbound);
  return finish(in + out, sequence.inbound == (uint32_t)in && sequence.outbound == (uint32_t)out);
}
