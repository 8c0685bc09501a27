// A vector holds a small element for each of four threads, wherever the allocator puts it.
#include <atomic>
#include <thread>
#include <vector>

#include "workload.h"

struct APART Partial {
  std::atomic<uint64_t> sum{0};
  uint64_t terms = 0;
};

static void accumulate(Partial& partial) {
  uint64_t terms = 0;
  for (; running(); terms++) partial.sum += 3;
  partial.terms = terms;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  std::vector<Partial> partials(4);
  std::thread threads[4];
  for (int i = 0; i < 4; i++) {
    threads[i] = std::thread([&partials, i] {
      pin(i);
      accumulate(partials[i]);
    });
  }
  for (auto& thread : threads) thread.join();
  uint64_t sum = 0;
  uint64_t terms = 0;
  for (const Partial& partial : partials) {
    sum += partial.sum;
    terms += partial.terms;
  }
  return finish(terms, sum == 3 * terms);
}
