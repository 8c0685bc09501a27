// Two threads spend their time on three lines in the ratio 3:2:1, keeping step by the clock.
// Neither the addresses nor the names are in that order.
#include <stdatomic.h>

#include "workload.h"

enum { kBatch = 200 };

static struct {
  struct Disk {
    alignas(64) atomic_ulong reads;
    APART atomic_ulong writes;
  } disk;
  struct Network {
    alignas(64) atomic_ulong in;
    APART atomic_ulong out;
  } network;
  struct Memory {
    alignas(64) atomic_ulong mapped;
    APART atomic_ulong unmapped;
  } memory;
} usage;

static void count_network(bool in) {
  for (int i = 0; i < kBatch; i++) in ? usage.network.in++ : usage.network.out++;
}

static void count_disk(bool read) {
  for (int i = 0; i < kBatch; i++) read ? usage.disk.reads++ : usage.disk.writes++;
}

static void count_memory(bool map) {
  for (int i = 0; i < kBatch; i++) map ? usage.memory.mapped++ : usage.memory.unmapped++;
}

static void* account(void* side) {
  static void (*const kSchedule[])(bool) = {count_network, count_disk, count_network,
                                            count_memory,  count_disk, count_network};
  uintptr_t events = 0;
  for (; running(); events += kBatch) kSchedule[(uint64_t)(now() * 7919) % 6](side != nullptr);
  return (void*)events;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  const pthread_t other = spawn(0, account, &usage);
  const uint64_t outward = join(spawn(1, account, nullptr));
  const uint64_t inward = join(other);
  return finish(inward + outward,
                usage.network.in + usage.disk.reads + usage.memory.mapped == inward &&
                    usage.network.out + usage.disk.writes + usage.memory.unmapped == outward);
}
