// The textbook case: each thread sums its half of the input into its element of a plain array.
#include "workload.h"

enum { kHalf = 1024, kStride = SHARDS == 1 ? 1 : 8 };

static alignas(64) uint32_t input[2][kHalf];
static alignas(64) volatile uint64_t sums[16];

static void* sum_half(void* argument) {
  const int half = *(const int*)argument;
  uintptr_t passes = 0;
  for (; running(); passes++) {
    for (int i = 0; i < kHalf; i++) sums[half * kStride] += input[half][i];
  }
  return (void*)passes;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  for (uint32_t i = 0; i < kHalf; i++) input[0][i] = input[1][i] = i;
  int halves[] = {0, 1};
  const pthread_t threads[] = {spawn(0, sum_half, &halves[0]), spawn(1, sum_half, &halves[1])};
  const uint64_t passes = join(threads[0]) + join(threads[1]);
  return finish(passes * kHalf, sums[0] + sums[kStride] == passes * (kHalf * (kHalf - 1) / 2));
}
