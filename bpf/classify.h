// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// From perf's data_src word to our counters. Builds as BPF C and as C++.
#pragma once

#include "counters.h"

// Parts of data_src, shifted into place.
#define LW_SRC_OP_MASK 0x1fULL
#define LW_SRC_OP_NA 0x1ULL
#define LW_SRC_LOAD 0x2ULL
#define LW_SRC_STORE 0x4ULL
#define LW_SRC_LOCKED (2ULL << 24)

// A class is one word: the LW_BIT of each counter that the sample adds to, and its lw_level on top.
#define LW_LEVEL_SHIFT 56

LW_INLINE __u32 lw_class_level(__u64 sample_class) {
  return sample_class >> LW_LEVEL_SHIFT;
}

// The lw_op mask; 0 for what is neither a load nor a store.
LW_INLINE __u32 lw_op_of(__u64 data_src) {
  return (data_src >> 1) & LW_OP_RMW;
}

LW_INLINE __u64 lw_classify(__u64 data_src, __u64 addr) {
  __u64 counters = LW_BIT(SAMPLES);
  if (data_src & LW_SRC_LOAD) counters |= LW_BIT(LOADS);
  if (data_src & LW_SRC_STORE) counters |= LW_BIT(STORES);
  if (data_src & LW_SRC_LOCKED) counters |= LW_BIT(LOCKED);
  if (!addr) counters |= LW_BIT(NO_ADDRESS);
  return counters;
}
