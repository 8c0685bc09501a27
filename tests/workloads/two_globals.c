// Two unrelated variables that the linker puts side by side.
#include <stdatomic.h>

#include "workload.h"

#if __has_attribute(no_reorder)
#define IN_ORDER __attribute__((no_reorder))
#else
#define IN_ORDER
#endif

IN_ORDER alignas(64) atomic_ulong next_order = 1;
IN_ORDER APART atomic_ulong next_session = 1;

static void* take_orders(void* last) {
  while (running()) last = (void*)next_order++;
  return last;
}

static void* open_sessions(void* last) {
  while (running()) last = (void*)next_session++;
  return last;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  require((uintptr_t)&next_session - (uintptr_t)&next_order == (SHARDS == 1 ? 8 : 64),
          "the variables are neighbours");
  const pthread_t shop = spawn(0, take_orders, nullptr);
  const uint64_t sessions = join(spawn(1, open_sessions, nullptr));
  const uint64_t orders = join(shop);
  return finish(orders + sessions, next_order == orders + 1 && next_session == sessions + 1);
}
