// Keeps every CPU busy and adds up the time that is taken from it, by watching the clock for gaps.
// That resolves a hundredth of a percent on machines whose throughput varies by several percent.
//
//   spinner contended|uncontended [SECONDS]
//
// It prints four totals, in seconds summed over the CPUs: elapsed, interrupted, preempted, stolen.
// It does so after SECONDS, or else for each line of its standard input.
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "workloads/workload.h"

// A step of work is shorter than the first. An interrupt or a run of traps is shorter than the
// second, so a longer gap in which no other task ran is the hypervisor's.
static const double kShortestGap = 1.5e-6;
static const double kLongestInterrupt = 250e-6;

enum { kTableWords = 32768 };

struct Spinner {
  alignas(64) _Atomic double interrupted;
  _Atomic double preempted;
  _Atomic double stolen;
  int cpu;
};

static struct Spinner spinners[CPU_SETSIZE];
// CPUs contend in pairs, so that a step stays short on a machine of any size.
static struct {
  alignas(64) atomic_ulong counters[2];
} pairs[CPU_SETSIZE / 2];
static bool contended;
static pthread_barrier_t ready;

static double seconds_on_run_queue(int schedstat) {
  char text[96] = "";
  require(pread(schedstat, text, sizeof text - 1, 0) > 0, "reading schedstat");
  return strtod(strchr(text, ' '), nullptr) / 1e9;
}

static void* spin(void* argument) {
  struct Spinner* self = argument;
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(self->cpu, &set);
  require(sched_setaffinity(0, sizeof set, &set) == 0, "sched_setaffinity");
  const int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
  require(schedstat >= 0, "opening /proc/thread-self/schedstat");
  volatile uint64_t* table = allocate(kTableWords * sizeof *table);
  atomic_ulong* counter = &pairs[(self - spinners) / 2].counters[(self - spinners) % 2];
  pthread_barrier_wait(&ready);

  uint64_t random = 0;
  double queued = seconds_on_run_queue(schedstat);
  for (double last = now();;) {
    for (int i = 0; i < 4; i++) {
      random = churn(random, 1);
      if (contended) {
        atomic_fetch_add(counter, 1);
      } else {
        table[(random >> 32) % kTableWords]++;
      }
    }
    const double gap = now() - last;
    last += gap;
    if (gap < kShortestGap) continue;
    const double wait = seconds_on_run_queue(schedstat) - queued;
    const double rest = gap > wait ? gap - wait : 0;
    _Atomic double* total = rest < kLongestInterrupt ? &self->interrupted : &self->stolen;
    *total = *total + rest;
    self->preempted = self->preempted + wait;
    queued += wait;
    last = now();
  }
  return nullptr;
}

static void print_totals(int count, double start) {
  double interrupted = 0;
  double preempted = 0;
  double stolen = 0;
  for (int i = 0; i < count; i++) {
    interrupted += spinners[i].interrupted;
    preempted += spinners[i].preempted;
    stolen += spinners[i].stolen;
  }
  printf("%.7f %.7f %.7f %.7f\n", (now() - start) * count, interrupted, preempted, stolen);
  fflush(stdout);
}

int main(int argc, char** argv) {
  require(argc == 2 || argc == 3, "usage: spinner contended|uncontended [SECONDS]");
  contended = strcmp(argv[1], "contended") == 0;
  require(contended || strcmp(argv[1], "uncontended") == 0, "the load is contended or uncontended");
  cpu_set_t cpus;
  require(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "sched_getaffinity");
  pthread_barrier_init(&ready, nullptr, CPU_COUNT(&cpus) + 1);
  int count = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (!CPU_ISSET(cpu, &cpus)) continue;
    spinners[count].cpu = cpu;
    pthread_t thread;
    require(pthread_create(&thread, nullptr, spin, &spinners[count++]) == 0, "pthread_create");
  }
  pthread_barrier_wait(&ready);
  const double start = now();
  if (argc == 3) {
    const double seconds = strtod(argv[2], nullptr);
    while (now() < start + seconds) usleep(50000);
    print_totals(count, start);
    return 0;
  }
  for (int input; (input = getchar()) != EOF;) {
    if (input == '\n') print_totals(count, start);
  }
  return 0;
}
