// True sharing: two threads take one mutex to change the data beside it. The twin has one each.
#include "workload.h"

struct Inventory {
  pthread_mutex_t lock;
  uint64_t stock;
};

static void restock(struct Inventory* inventory) {
  pthread_mutex_lock(&inventory->lock);
  inventory->stock++;
  pthread_mutex_unlock(&inventory->lock);
}

static void* deliver(void* inventory) {
  uintptr_t deliveries = 0;
  for (; running(); deliveries++) {
    churn(deliveries, 100);
    restock(inventory);
  }
  return (void*)deliveries;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  struct Inventory* shards[2];
  for (int i = 0; i < 2; i++) {
    shards[i] = allocate(sizeof(struct Inventory));
    pthread_mutex_init(&shards[i]->lock, nullptr);
  }
  const pthread_t vans[] = {spawn(0, deliver, shards[0]), spawn(1, deliver, shards[SHARDS - 1])};
  const uint64_t deliveries = join(vans[0]) + join(vans[1]);
  return finish(deliveries, shards[0]->stock + shards[1]->stock == deliveries);
}
