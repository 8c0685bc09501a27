// For the negatives, which differ only in where and when their counters are hit.
#pragma once

#include <stdatomic.h>

#include "workload.h"

// A thread's body: adds to the atomic_ulong until the end of the run.
static inline void* hammer(void* counter) {
  uintptr_t hits = 0;
  for (; running(); hits++) atomic_fetch_add((atomic_ulong*)counter, 1);
  return (void*)hits;
}

static inline uint64_t hammer_for(double seconds, atomic_ulong* counter) {
  uint64_t hits = 0;
  for (const double end = now() + seconds; now() < end; hits += 500) {
    for (int i = 0; i < 500; i++) atomic_fetch_add(counter, 1);
  }
  return hits;
}
