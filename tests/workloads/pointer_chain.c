// A small object from calloc, reached through a pointer in another object. One thread reads a
// field, in a load that tends to overwrite its own base register; the other writes its neighbour.
#include "workload.h"

struct Session {
  volatile uint64_t quota;
#ifdef TWIN
  char gap[56];
#endif
  volatile uint64_t last_seen;
};

struct Client {
  struct Session* volatile session;
};

static void* check_quota(void* argument) {
  const struct Client* client = argument;
  uintptr_t granted = 0;
  while (running()) granted += client->session->quota;
  return (void*)granted;
}

static void* touch(void* argument) {
  const struct Client* client = argument;
  uintptr_t tick = 0;
  while (running()) {
    churn(tick, 20);
    client->session->last_seen = ++tick;
  }
  return (void*)tick;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  struct Client client = {calloc(1, sizeof(struct Session))};
  require(client.session != nullptr, "calloc");
  client.session->quota = 1;
  const pthread_t checker = spawn(0, check_quota, &client);
  const uint64_t ticks = join(spawn(1, touch, &client));
  return finish(join(checker) + ticks, client.session->last_seen == ticks);
}
