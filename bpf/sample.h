// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The one kind of sample that every source yields. Builds as BPF C and as C++.
#pragma once

#include <linux/types.h>

#define LW_INLINE static inline __attribute__((always_inline, unused))
// In BPF a global function: the verifier checks it once, and a caller sees one path.
#ifdef __bpf__
#define LW_GLOBAL __attribute__((noinline))
#else
#define LW_GLOBAL LW_INLINE
#endif

// A mask: an instruction that reads and writes is both.
enum lw_op { LW_OP_LOAD = 1, LW_OP_STORE = 2, LW_OP_RMW = 3 };

// What an event can measure. Whatever it cannot is left out of every output.
enum lw_field {
  LW_HAS_LEVEL = 1 << 0,
  LW_HAS_HITM = 1 << 1,
  LW_HAS_PEER = 1 << 2,
  LW_HAS_LOCK = 1 << 3,
  LW_HAS_TLB = 1 << 4,
  LW_HAS_BLOCK = 1 << 5,
  LW_HAS_LATENCY = 1 << 6,
};

// Set in the pid and tid of a task that our pid namespace cannot see.
#define LW_FOREIGN_TASK 0x40000000U
// Set in the id of a cgroup on a v1 hierarchy, where ids repeat those of v2.
#define LW_CGROUP_V1 (1ULL << 63)
#define LW_ROOT_OF_V2 1ULL
// A recording may not say where a sample was taken.
#define LW_UNKNOWN_CPU 0xffffU

struct lw_sample {
  __u64 time;  // CLOCK_MONOTONIC, ns
  __u64 ip;
  __u64 addr;  // 0 if unknown
  __u64 data_src;
  __u64 period;
  __u64 cgroup;
  __u32 pid;  // in the agent's pid namespace
  __u32 tid;
  __u32 latency;  // cycles
  __u16 cpu;
  __u8 event;  // index among the source's events
  __u8 size;   // bytes; 0 if unknown
};

LW_INLINE int lw_is_kernel(__u64 address) {
  return (__s64)address < 0;
}
