// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// A --filter expression as data, and its evaluator. Builds as BPF C and as C++.
#pragma once

#include "classify.h"

// Keeps the compiler from dropping a bounds check that the verifier needs to see.
#define LW_OPAQUE(value) __asm__ volatile("" : "+r"(value))

#define LW_TESTS 128
#define LW_DROP 254
#define LW_KEEP 255

// The words that a test can look at.
enum lw_fact {
  LW_F_IP,
  LW_F_ADDR,
  LW_F_PID,
  LW_F_TID,
  LW_F_CPU,
  LW_F_TIME,
  LW_F_PERIOD,
  LW_F_CGROUP,
  LW_F_WEIGHT,
  LW_F_DATA_SRC,
  LW_F_MEANING,  // lw_meaning
  LW_F_OWNER,    // the gid above the uid
  LW_F_COMM,
  LW_F_COMM_END,
  LW_F_ID,
  LW_F_TXN,
  LW_F_WEIGHT2,
  LW_F_WEIGHT3,
  LW_F_PHYS_ADDR,
  LW_F_CODE_PAGE,
  LW_F_DATA_PAGE,
  LW_FACTS = 32,
};

// What a filter can ask about a thread, besides its ids.
struct lw_task {
  __u64 owner;
  __u64 comm[2];  // padded with zeros
};

// Holds if low <= (facts[fact] & mask) <= low + span.
struct lw_test {
  __u64 mask;
  __u64 low;
  __u64 span;
  __u32 fact;
  __u16 if_true;  // an earlier test, LW_KEEP or LW_DROP
  __u16 if_false;
};

struct lw_program {
  __u64 start;
  struct lw_test tests[LW_TESTS];
};

// Each loaded program has a slot, and a sample carries one bit for each slot that kept it.
#define LW_SLOTS 31
// Set beside those bits to keep a sample's process and latency bucket apart from others in the
// tables, and to give it an entry even if it has no address.
#define LW_DETAILED (1U << LW_SLOTS)

// All zeros keeps every sample and runs nothing.
struct lw_slots {
  __u32 loaded;    // the slots whose programs are run
  __u32 detailed;  // LW_DETAILED or 0
  __u32 strict;    // nobody wants a sample that no slot keeps
};

// The bytes of LW_F_MEANING.
#define LW_M_LEVEL 0      // the number of the level that served it; 0 after a miss
#define LW_M_NEAREST 8    // the least distance that it can have come from
#define LW_M_FARTHEST 16  // and the greatest
#define LW_M_SNOOP 24     // snoop, with snoopx above it
#define LW_M_REMOTE 32

#define LW_N_UNKNOWN 15

// A level's rank from the core outward, which is not the order of the numbers:
// L0 L1 LFB L2 L2's buffer L3 L4 any cache, memory-side cache, RAM CXL PMEM I/O uncached.
LW_INLINE __u64 lw_distance(__u64 level) {
  return 0x0ca38dbe19576420ULL >> (level % 16 * 4) & 0xf;
}

LW_GLOBAL __u64 lw_meaning(__u64 src) {
  const __u64 level = lw_src_level(src);
  const __u64 distance = lw_distance(level);
  const __u64 snoop = (src >> 19 & 0x1f) | (src >> 38 & 3) << 5;
  const __u64 rest = snoop << LW_M_SNOOP | (__u64)lw_src_is_remote(src, level) << LW_M_REMOTE;
  const __u64 unbounded = 0xffULL << LW_M_FARTHEST;
  if (!distance) return rest | unbounded | LW_N_UNKNOWN;
  if (src & LW_SRC_MISS) return rest | unbounded | (distance + 1) << LW_M_NEAREST;
  return rest | distance << LW_M_FARTHEST | distance << LW_M_NEAREST | level;
}

LW_INLINE void lw_set_facts(__u64* facts, const struct lw_sample* sample,
                            const struct lw_task* task) {
  facts[LW_F_IP] = sample->ip;
  facts[LW_F_ADDR] = sample->addr;
  facts[LW_F_PID] = sample->pid;
  facts[LW_F_TID] = sample->tid;
  facts[LW_F_CPU] = sample->cpu;
  facts[LW_F_TIME] = sample->time;
  facts[LW_F_PERIOD] = sample->period;
  facts[LW_F_CGROUP] = sample->cgroup;
  facts[LW_F_WEIGHT] = sample->latency;
  facts[LW_F_DATA_SRC] = sample->data_src;
  facts[LW_F_MEANING] = lw_meaning(sample->data_src);
  facts[LW_F_OWNER] = task->owner;
  facts[LW_F_COMM] = task->comm[0];
  facts[LW_F_COMM_END] = task->comm[1];
}

// Whether the program keeps a sample with these LW_FACTS words.
LW_INLINE int lw_run(const struct lw_program* program, const __u64* facts) {
  __u64 at = program->start;
  for (int step = 0; step < LW_TESTS; step++) {
    LW_OPAQUE(at);
    if (at >= LW_TESTS) break;
    const struct lw_test* test = &program->tests[at];
    const __u64 offset = (facts[test->fact % LW_FACTS] & test->mask) - test->low;
    // The borrow of span - offset, without a branch for the verifier to follow at every step.
    __u64 borrow = (~test->span & offset) | (~(test->span ^ offset) & (test->span - offset));
    LW_OPAQUE(borrow);
    __u64 fails = (__s64)borrow >> 63;
    LW_OPAQUE(fails);
    at = test->if_true ^ ((test->if_true ^ test->if_false) & fails);
  }
  return at == LW_KEEP;
}
