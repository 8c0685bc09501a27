// One thread alone takes a mutex. Another bumps a counter that the mutex does not protect.
#include <stdatomic.h>

#include "workload.h"

static struct Ledger {
  alignas(64) pthread_mutex_t lock;
  uint64_t balance;
  APART atomic_ulong visitors;
} ledger = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void deposit(uint64_t amount) {
  pthread_mutex_lock(&ledger.lock);
  ledger.balance += amount;
  pthread_mutex_unlock(&ledger.lock);
}

static void* greet(void* unused) {
  (void)unused;
  uintptr_t greeted = 0;
  for (; running(); greeted++) ledger.visitors++;
  return (void*)greeted;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  const pthread_t greeter = spawn(1, greet, nullptr);
  pin(0);
  uint64_t deposits = 0;
  for (; running(); deposits++) deposit(5);
  const uint64_t greeted = join(greeter);
  return finish(deposits + greeted, ledger.balance == 5 * deposits && ledger.visitors == greeted);
}
