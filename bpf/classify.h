// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// From perf's data_src word to our counters. Builds as BPF C and as C++.
#pragma once

#include "counters.h"

// Parts of data_src, shifted into place. The build machine's headers may predate some of them.
#define LW_SRC_OP_MASK 0x1fULL
#define LW_SRC_OP_NA 0x1ULL
#define LW_SRC_LOAD 0x2ULL
#define LW_SRC_STORE 0x4ULL

// The old level mask.
#define LW_SRC_LEVEL_MASK (0x3fffULL << 5)
#define LW_SRC_HIT (0x2ULL << 5)
#define LW_SRC_MISS (0x4ULL << 5)
#define LW_SRC_L1 (0x8ULL << 5)
#define LW_SRC_LFB (0x10ULL << 5)
#define LW_SRC_L2 (0x20ULL << 5)
#define LW_SRC_L3 (0x40ULL << 5)
#define LW_SRC_LOCAL_RAM (0x80ULL << 5)
#define LW_SRC_REMOTE_RAM (0x300ULL << 5)    // either distance
#define LW_SRC_REMOTE_CACHE (0xc00ULL << 5)  // either distance
#define LW_SRC_IO (0x1000ULL << 5)
#define LW_SRC_UNCACHED (0x2000ULL << 5)

#define LW_SRC_SNOOP_MASK (0x1fULL << 19)
#define LW_SRC_SNOOP_NONE (0x2ULL << 19)
#define LW_SRC_SNOOP_HIT (0x4ULL << 19)
#define LW_SRC_SNOOP_MISS (0x8ULL << 19)
#define LW_SRC_HITM (0x10ULL << 19)

#define LW_SRC_LOCK_MASK (3ULL << 24)
#define LW_SRC_LOCKED (2ULL << 24)

#define LW_SRC_TLB_SHIFT 26
#define LW_SRC_TLB_MASK (0x7fULL << LW_SRC_TLB_SHIFT)
#define LW_SRC_TLB_HIT (0x2ULL << LW_SRC_TLB_SHIFT)
#define LW_SRC_TLB_MISS (0x4ULL << LW_SRC_TLB_SHIFT)
#define LW_SRC_TLB_L1 (0x8ULL << LW_SRC_TLB_SHIFT)
#define LW_SRC_TLB_L2 (0x10ULL << LW_SRC_TLB_SHIFT)
#define LW_SRC_TLB_WALKER (0x20ULL << LW_SRC_TLB_SHIFT)

#define LW_SRC_NUMBER_SHIFT 33
#define LW_SRC_NUMBER_MASK (0xfULL << LW_SRC_NUMBER_SHIFT)
#define LW_SRC_REMOTE (1ULL << 37)
#define LW_SRC_FORWARD (1ULL << 38)
#define LW_SRC_PEER (2ULL << 38)
#define LW_SRC_BLOCKED_DATA (2ULL << 40)
#define LW_SRC_BLOCKED_ADDRESS (4ULL << 40)
#define LW_SRC_HOPS_MASK (7ULL << 43)
#define LW_SRC_SAME_NODE (1ULL << 43)

// The level number: an enumeration, not a mask.
enum lw_src_number {
  LW_N_L1 = 1,
  LW_N_L2 = 2,
  LW_N_L3 = 3,
  LW_N_L4 = 4,
  LW_N_L2_MISS_BUFFER = 5,
  LW_N_MEMORY_SIDE_CACHE = 6,
  LW_N_L0 = 7,
  LW_N_UNCACHED = 8,
  LW_N_CXL = 9,
  LW_N_IO = 10,
  LW_N_ANY_CACHE = 11,
  LW_N_LFB = 12,
  LW_N_RAM = 13,
  LW_N_PMEM = 14,
};

// A class is one word: the LW_BIT of each counter that the sample adds to, and its lw_level on top.
#define LW_LEVEL_SHIFT 56
#define LW_LEVEL(id) ((__u64)LW_L_##id << LW_LEVEL_SHIFT)

LW_INLINE __u32 lw_class_level(__u64 sample_class) {
  return sample_class >> LW_LEVEL_SHIFT;
}

// The lw_op mask; 0 for what is neither a load nor a store.
LW_INLINE __u32 lw_op_of(__u64 data_src) {
  return (data_src >> 1) & LW_OP_RMW;
}

// The level that a word names, as a level number. Either field may be unset, and where both are
// set the old mask is the right one: up to Broadwell, one code for remote DRAM has the number of
// L3.
LW_INLINE __u32 lw_src_level(__u64 src) {
  if (src & LW_SRC_L1) return LW_N_L1;
  if (src & LW_SRC_LFB) return LW_N_LFB;
  if (src & LW_SRC_L2) return LW_N_L2;
  if (src & LW_SRC_L3) return LW_N_L3;
  if (src & (LW_SRC_LOCAL_RAM | LW_SRC_REMOTE_RAM)) return LW_N_RAM;
  if (src & LW_SRC_REMOTE_CACHE) return LW_N_ANY_CACHE;
  if (src & LW_SRC_IO) return LW_N_IO;
  if (src & LW_SRC_UNCACHED) return LW_N_UNCACHED;
  return (src & LW_SRC_NUMBER_MASK) >> LW_SRC_NUMBER_SHIFT;
}

LW_INLINE int lw_src_is_remote(__u64 src, __u32 level) {
  // POWER calls the L2 and L3 of a neighbouring core remote, and AMD before Zen 4 calls its own L3
  // a remote cache too. Both are local.
  if (level == LW_N_L2 || level == LW_N_L3) {
    return (src & LW_SRC_REMOTE) && (src & LW_SRC_HOPS_MASK) != LW_SRC_SAME_NODE;
  }
  return (src & (LW_SRC_REMOTE | LW_SRC_REMOTE_RAM | LW_SRC_REMOTE_CACHE)) != 0;
}

// The class of a load with this word: its level and exactly one level counter.
LW_INLINE __u64 lw_load_class(__u64 src, __u32 level) {
  if (!(src & LW_SRC_MISS)) {
    if (level == LW_N_L1 || level == LW_N_L0) return LW_LEVEL(L1) | LW_BIT(L1_HIT);
    if (level == LW_N_LFB || level == LW_N_L2_MISS_BUFFER) return LW_LEVEL(LFB) | LW_BIT(LFB_HIT);
    if (level == LW_N_PMEM) return LW_LEVEL(PMEM) | LW_BIT(PMEM);
    if (level == LW_N_CXL) return LW_LEVEL(CXL) | LW_BIT(CXL);
    if (level == LW_N_IO) return LW_LEVEL(IO) | LW_BIT(IO);
    if (level == LW_N_UNCACHED) return LW_LEVEL(UNCACHED) | LW_BIT(UNCACHED);
  }
  const int remote = lw_src_is_remote(src, level);
  // Whatever level the word names, a modified line came from another core's cache.
  if (src & LW_SRC_HITM) {
    return remote ? LW_LEVEL(REMOTE_HITM) | LW_BIT(REMOTE_HITM)
                  : LW_LEVEL(LOCAL_HITM) | LW_BIT(LOCAL_HITM);
  }
  if (src & LW_SRC_MISS) return LW_BIT(MISS);
  if (level == LW_N_RAM) {
    const __u64 state = src & LW_SRC_SNOOP_HIT ? LW_BIT(SHARED) : LW_BIT(EXCLUSIVE);
    return state | (remote ? LW_LEVEL(REMOTE_DRAM) | LW_BIT(REMOTE_DRAM)
                           : LW_LEVEL(LOCAL_DRAM) | LW_BIT(LOCAL_DRAM));
  }
  const int named = level >= LW_N_L1 && level <= LW_N_PMEM;
  const int snooped = (src & (LW_SRC_SNOOP_HIT | LW_SRC_FORWARD | LW_SRC_PEER)) != 0;
  if (remote && (named || snooped)) {
    return LW_LEVEL(REMOTE_CACHE) | LW_BIT(REMOTE_HIT) |
           (src & LW_SRC_PEER ? LW_BIT(REMOTE_PEER) : 0);
  }
  if (!named) return LW_BIT(LOAD_NO_LEVEL);
  return (level == LW_N_L2 ? LW_LEVEL(L2) | LW_BIT(L2_HIT) : LW_LEVEL(LLC) | LW_BIT(LLC_HIT)) |
         (src & LW_SRC_PEER ? LW_BIT(LOCAL_PEER) : 0);
}

// The class of a store, from that of a load with the same word.
LW_INLINE __u64 lw_store_class(__u64 src, __u32 level, __u64 load) {
  const __u64 served = load >> LW_LEVEL_SHIFT << LW_LEVEL_SHIFT;
  if (load & LW_BIT(LOAD_NO_LEVEL)) return LW_BIT(STORE_NO_LEVEL);
  if (load & LW_BIT(L1_HIT)) return served | LW_BIT(STORE_L1_HIT);
  if (load & (LW_BIT(IO) | LW_BIT(UNCACHED))) return served | LW_BIT(STORE_UNCACHED);
  if (level == LW_N_ANY_CACHE && (load & LW_BIT(LLC_HIT)) && !(src & LW_SRC_PEER)) {
    return LW_BIT(STORE_ANY_CACHE);
  }
  return served | LW_BIT(STORE_L1_MISS);
}

LW_GLOBAL __u64 lw_classify(__u64 data_src, __u64 addr) {
  __u64 counters = LW_BIT(SAMPLES);
  if (data_src & LW_SRC_LOCKED) counters |= LW_BIT(LOCKED);
  if (data_src & LW_SRC_BLOCKED_DATA) counters |= LW_BIT(BLOCKED_DATA);
  if (data_src & LW_SRC_BLOCKED_ADDRESS) counters |= LW_BIT(BLOCKED_ADDRESS);
  if ((data_src & LW_SRC_TLB_MISS) &&
      (data_src & LW_SRC_TLB_MASK) != (LW_SRC_TLB_MISS | LW_SRC_TLB_L1)) {
    counters |= LW_BIT(TLB_MISS);
  }
  if (!addr) counters |= LW_BIT(NO_ADDRESS);
  if (!lw_op_of(data_src)) return counters | LW_BIT(UNPARSABLE);

  const __u32 level = lw_src_level(data_src);
  const __u64 load = lw_load_class(data_src, level);
  if (data_src & LW_SRC_LOAD) counters |= LW_BIT(LOADS) | (addr ? load : LW_BIT(LOAD_NO_ADDRESS));
  if (data_src & LW_SRC_STORE) {
    counters |=
        LW_BIT(STORES) | (addr ? lw_store_class(data_src, level, load) : LW_BIT(STORE_NO_ADDRESS));
  }
  return counters;
}
