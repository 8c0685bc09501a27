// What the C and C++ workloads share. Each runs for the seconds given as its argument, checks its
// results and prints its rate of work. Compiled with -DTWIN, it has its contention fixed.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#ifdef TWIN
#define APART alignas(64)
#define SHARDS 2
#else
#define APART
#define SHARDS 1
#endif

static struct {
  alignas(64) volatile sig_atomic_t over;
  double start;
  cpu_set_t cpus;
} workload;

static inline void require(bool condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "failed: %s\n", what);
  exit(1);
}

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void time_is_up(int signal_number) {
  (void)signal_number;
  workload.over = 1;
}

// Starts the clock. A forked child needs a call of its own.
static inline void begin(int argc, char** argv) {
  const double seconds = argc == 2 ? strtod(argv[1], nullptr) : 0;
  require(seconds >= 0.001 && seconds < 1e9, "give the seconds to run as the one argument");
  require(sched_getaffinity(0, sizeof workload.cpus, &workload.cpus) == 0, "sched_getaffinity");
  const long long microseconds = (long long)(seconds * 1e6);
  const struct itimerval timer = {{0, 0}, {microseconds / 1000000, microseconds % 1000000}};
  signal(SIGALRM, time_is_up);
  workload.start = now();
  require(setitimer(ITIMER_REAL, &timer, nullptr) == 0, "setitimer");
}

static inline bool running(void) {
  return !workload.over;
}

// Prints the rate of work and returns main's status.
static inline int finish(uint64_t operations, bool correct) {
  require(correct, "the check of the results");
  printf("%.4f million operations/s\n", (double)operations / (now() - workload.start) / 1e6);
  return 0;
}

// The first CPU that we may use for even numbers, and the second for odd ones. Left alone, the
// scheduler may keep both sides of a conflict on one CPU.
static inline cpu_set_t cpu_for(int number) {
  int skip = CPU_COUNT(&workload.cpus) > 1 ? number % 2 : 0;
  int cpu = 0;
  while (!CPU_ISSET(cpu, &workload.cpus) || skip-- > 0) cpu++;
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  return set;
}

static inline void pin(int number) {
  const cpu_set_t set = cpu_for(number);
  require(sched_setaffinity(0, sizeof set, &set) == 0, "sched_setaffinity");
}

// Starts a pinned thread, which returns its count of operations for join().
static inline pthread_t spawn(int number, void* (*body)(void*), void* argument) {
  const cpu_set_t set = cpu_for(number);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setaffinity_np(&attributes, sizeof set, &set);
  pthread_t thread;
  require(pthread_create(&thread, &attributes, body, argument) == 0, "pthread_create");
  pthread_attr_destroy(&attributes);
  return thread;
}

static inline uint64_t join(pthread_t thread) {
  void* result;
  require(pthread_join(thread, &result) == 0, "pthread_join");
  return (uintptr_t)result;
}

// Zeroed heap memory that starts a line, so that the offsets of its fields are known.
static inline void* allocate(size_t size) {
  void* memory = aligned_alloc(64, (size + 63) / 64 * 64);
  require(memory != nullptr, "aligned_alloc");
  return memset(memory, 0, size);
}

// Private work that the compiler cannot drop, at about a nanosecond a round.
static inline uint64_t churn(uint64_t value, int rounds) {
  for (int i = 0; i < rounds; i++) {
    value = value * 6364136223846793005u + 1442695040888963407u;
    __asm__ volatile("" : "+r"(value));
  }
  return value;
}
