// Inserts take a spinlock. Lookups take none, but read a mask from the lock's line.
#include <atomic>
#include <thread>

#include "workload.h"

struct alignas(64) Table {
  void insert() {
    while (lock.exchange(true, std::memory_order_acquire)) {
    }
    entries++;
    lock.store(false, std::memory_order_release);
  }

  uint64_t bucket_of(uint64_t hash) const { return hash & mask.load(std::memory_order_acquire); }

  std::atomic<bool> lock{false};
  uint64_t entries = 0;
  APART std::atomic<uint64_t> mask{1023};
};

static uint64_t look_up(const Table* table) {
  uint64_t lookups = 0;
  for (uint64_t hash = 0; running(); lookups++) hash = churn(table->bucket_of(hash), 4);
  return lookups;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  auto* table = new Table;
  uint64_t lookups = 0;
  std::thread client([&] {
    pin(1);
    lookups = look_up(table);
  });
  pin(0);
  uint64_t inserts = 0;
  for (; running(); inserts++) table->insert();
  client.join();
  const bool correct = table->entries == inserts;
  delete table;
  return finish(inserts + lookups, correct);
}
