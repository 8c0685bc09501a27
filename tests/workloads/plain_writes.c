// Two threads add to their own fields of a global, with no atomics.
#include "workload.h"

static struct Traffic {
  alignas(64) volatile uint64_t sent;
  APART volatile uint64_t received;
} traffic;

static void* sender(void* unused) {
  (void)unused;
  uintptr_t packets = 0;
  for (; running(); packets++) traffic.sent += 1500;
  return (void*)packets;
}

static uint64_t receiver(void) {
  uint64_t packets = 0;
  while (running()) {
    traffic.received += 40;
    packets++;
  }
  return packets;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  const pthread_t thread = spawn(1, sender, nullptr);
  pin(0);
  const uint64_t in = receiver();
  const uint64_t out = join(thread);
  return finish(in + out, traffic.sent == out * 1500 && traffic.received == in * 40);
}
