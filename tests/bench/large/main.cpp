// Contends for a global of another unit, and for a thousand heap objects, which go on being found
// one after another.
#include "../../workloads/workload.h"

uint64_t* counter_of(int side);

namespace {

constexpr int kSessions = 1000;

struct alignas(64) Session {
  uint64_t packets[2];
};
Session* sessions;

void* work(void* argument) {
  const int side = argument != nullptr;
  uint64_t* counter = counter_of(side);
  for (uint64_t random = side; running(); random = churn(random, 1)) {
    __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&sessions[(random >> 32) % kSessions].packets[side], 1, __ATOMIC_RELAXED);
  }
  return nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  begin(argc, argv);
  sessions = new Session[kSessions]();
  const pthread_t threads[] = {spawn(0, work, nullptr), spawn(1, work, sessions)};
  for (const pthread_t thread : threads) join(thread);
}
