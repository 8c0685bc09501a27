// A server counts requests on one thread and errors on others, in neighbouring fields.
#include <atomic>
#include <memory>
#include <thread>

#include "workload.h"

struct alignas(64) Stats {
  std::atomic<uint64_t> requests{0};
  APART std::atomic<uint64_t> errors{0};
};

void on_request(Stats* stats) {
  stats->requests.fetch_add(1, std::memory_order_relaxed);
}

void on_error(Stats* stats) {
  stats->errors.fetch_add(1, std::memory_order_relaxed);
}

void event_loop(const char* name, int cpu, void (*handler)(Stats*), Stats* stats, uint64_t* total) {
  pthread_setname_np(pthread_self(), name);
  pin(cpu);
  uint64_t events = 0;
  for (; running(); events++) handler(stats);
  *total = events;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  const auto stats = std::make_unique<Stats>();
  uint64_t accepted = 0;
  uint64_t failed[2] = {};
  std::thread threads[] = {
      std::thread(event_loop, "accept", 0, on_request, stats.get(), &accepted),
      std::thread(event_loop, "worker-0", 1, on_error, stats.get(), &failed[0]),
      std::thread(event_loop, "worker-1", 1, on_error, stats.get(), &failed[1]),
  };
  for (auto& thread : threads) thread.join();
  return finish(stats->requests + stats->errors,
                stats->requests == accepted && stats->errors == failed[0] + failed[1]);
}
