// Members of a member of a global in a namespace, updated from lambdas.
#include <atomic>
#include <thread>

#include "workload.h"

namespace telemetry {

struct Cache {
  std::atomic<uint32_t> hits{0};
  char policy[20] = "least recent";
  APART std::atomic<uint16_t> misses{0};
};

struct alignas(64) Registry {
  uint64_t generation = 1;
  Cache cache;
};

Registry registry;

}  // namespace telemetry

int main(int argc, char** argv) {
  using telemetry::registry;
  begin(argc, argv);
  const auto start = [](int cpu, uint64_t& total, auto record) {
    return std::thread([cpu, &total, record] {
      pin(cpu);
      uint64_t events = 0;
      for (; running(); events++) record();
      total = events;
    });
  };
  uint64_t hits = 0;
  uint64_t misses = 0;
  std::thread fast = start(0, hits, [] { ++registry.cache.hits; });
  std::thread slow = start(1, misses, [] { ++registry.cache.misses; });
  fast.join();
  slow.join();
  return finish(hits + misses, registry.cache.hits == static_cast<uint32_t>(hits) &&
                                   registry.cache.misses == static_cast<uint16_t>(misses));
}
