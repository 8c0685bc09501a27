// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The counters, memory levels and latency buckets. Builds as BPF C and as C++.
#pragma once

#include "sample.h"

// X(ID, name in every output, the lw_field that it needs, the lw_op that it counts, meaning)
#define LW_COUNTERS(X)                                                                            \
  X(SAMPLES, samples, 0, 0, "Samples that passed the filter")                                     \
  X(LOADS, loads, 0, 0, "Loads")                                                                  \
  X(STORES, stores, 0, 0, "Stores")                                                               \
  X(UNPARSABLE, unparsable, LW_HAS_LEVEL, 0, "Samples that are neither a load nor a store")       \
  X(NO_ADDRESS, no_address, 0, 0, "Samples without a data address")                               \
  X(LOAD_NO_ADDRESS, load_no_address, LW_HAS_LEVEL, 1, "Loads without a data address")            \
  X(STORE_NO_ADDRESS, store_no_address, LW_HAS_LEVEL, 2, "Stores without a data address")         \
  X(LOCKED, locked, LW_HAS_LOCK, 0, "Locked accesses")                                            \
  X(TLB_MISS, tlb_miss, LW_HAS_TLB, 0, "Accesses that missed every data TLB")                     \
  X(BLOCKED_DATA, blocked_data, LW_HAS_BLOCK, 1, "Loads that a store could not forward to")       \
  X(BLOCKED_ADDRESS, blocked_address, LW_HAS_BLOCK, 1, "Loads blocked by an address conflict")    \
  X(L1_HIT, load_l1_hit, LW_HAS_LEVEL, 1, "Loads served by L1")                                   \
  X(LFB_HIT, load_lfb_hit, LW_HAS_LEVEL, 1, "Loads served by a fill buffer")                      \
  X(L2_HIT, load_l2_hit, LW_HAS_LEVEL, 1, "Loads served by L2")                                   \
  X(LLC_HIT, load_llc_hit, LW_HAS_LEVEL, 1, "Loads served by the last-level cache")               \
  X(LOCAL_HITM, local_hitm, LW_HAS_HITM, 1, "Loads of a line modified in a local cache")          \
  X(REMOTE_HITM, remote_hitm, LW_HAS_HITM, 1, "Loads of a line modified in a remote cache")       \
  X(REMOTE_HIT, load_remote_hit, LW_HAS_LEVEL, 1, "Loads of a clean line in a remote cache")      \
  X(LOCAL_PEER, local_peer, LW_HAS_PEER, 1, "Loads served by a local peer's cache")               \
  X(REMOTE_PEER, remote_peer, LW_HAS_PEER, 1, "Loads served by a remote peer's cache")            \
  X(LOCAL_DRAM, load_local_dram, LW_HAS_LEVEL, 1, "Loads served by local DRAM")                   \
  X(REMOTE_DRAM, load_remote_dram, LW_HAS_LEVEL, 1, "Loads served by remote DRAM")                \
  X(SHARED, load_shared, LW_HAS_LEVEL, 1, "Loads from DRAM of a line that a cache holds")         \
  X(EXCLUSIVE, load_exclusive, LW_HAS_LEVEL, 1, "Other loads from DRAM")                          \
  X(PMEM, load_pmem, LW_HAS_LEVEL, 1, "Loads served by persistent memory")                        \
  X(CXL, load_cxl, LW_HAS_LEVEL, 1, "Loads served by CXL memory")                                 \
  X(IO, load_io, LW_HAS_LEVEL, 1, "Loads from I/O memory")                                        \
  X(UNCACHED, load_uncached, LW_HAS_LEVEL, 1, "Loads from uncached memory")                       \
  X(MISS, load_miss, LW_HAS_LEVEL, 1, "Loads that missed a level, served by an unknown one")      \
  X(LOAD_NO_LEVEL, load_no_level, LW_HAS_LEVEL, 1, "Loads without a level")                       \
  X(STORE_L1_HIT, store_l1_hit, LW_HAS_LEVEL, 2, "Stores that hit L1")                            \
  X(STORE_L1_MISS, store_l1_miss, LW_HAS_LEVEL, 2, "Stores that missed L1")                       \
  X(STORE_UNCACHED, store_uncached, LW_HAS_LEVEL, 2, "Stores to uncached or I/O memory")          \
  X(STORE_ANY_CACHE, store_any_cache, LW_HAS_LEVEL, 2, "Stores served at an unnamed cache level") \
  X(STORE_NO_LEVEL, store_no_level, LW_HAS_LEVEL, 2, "Stores without a level")

enum lw_counter {
#define LW_ROW(id, name, field, op, meaning) LW_C_##id,
  LW_COUNTERS(LW_ROW)
#undef LW_ROW
      LW_COUNTER_COUNT
};

#define LW_BIT(id) (1ULL << LW_C_##id)

// Where an access was served. X(ID, name in every output)
#define LW_LEVELS(X)            \
  X(UNKNOWN, unknown)           \
  X(L1, l1)                     \
  X(LFB, lfb)                   \
  X(L2, l2)                     \
  X(LLC, llc)                   \
  X(LOCAL_HITM, local_hitm)     \
  X(REMOTE_CACHE, remote_cache) \
  X(REMOTE_HITM, remote_hitm)   \
  X(LOCAL_DRAM, local_dram)     \
  X(REMOTE_DRAM, remote_dram)   \
  X(PMEM, pmem)                 \
  X(CXL, cxl)                   \
  X(IO, io)                     \
  X(UNCACHED, uncached)

enum lw_level {
#define LW_ROW(id, name) LW_L_##id,
  LW_LEVELS(LW_ROW)
#undef LW_ROW
      LW_LEVEL_COUNT
};

// Bucket b holds latencies up to 8 << b cycles; the last has no bound.
#define LW_BUCKETS 12

LW_INLINE __u32 lw_bucket(__u32 latency) {
  __u32 bucket = 0;
  // Without branches, which the verifier would have to follow one by one.
  for (__u32 b = 0; b < LW_BUCKETS - 1; b++) bucket += ((8ULL << b) - latency) >> 63;
  return bucket;
}
