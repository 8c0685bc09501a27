// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Which samples count. A filter is data. Builds as BPF C and as C++.
#pragma once

#include "classify.h"

struct lw_filter {
  __u32 min_latency;  // loads at or below this are dropped; 0 keeps all
  __u8 ops;           // lw_op mask
  __u8 user;
  __u8 kernel;
};

LW_INLINE int lw_keeps_ip(const struct lw_filter* filter, __u64 ip) {
  return lw_is_kernel(ip) ? filter->kernel : filter->user;
}

LW_INLINE int lw_keeps(const struct lw_filter* filter, const struct lw_sample* sample) {
  const __u32 op = lw_op_of(sample->data_src);
  if (!lw_keeps_ip(filter, sample->ip)) return 0;
  // IBS tags any instruction, and marks those that touch no memory as not available.
  if ((sample->data_src & LW_SRC_OP_MASK) == LW_SRC_OP_NA) return 0;
  if (!op) return filter->ops == LW_OP_RMW;
  if (!(op & filter->ops)) return 0;
  return !(op & LW_OP_LOAD) || !filter->min_latency || sample->latency > filter->min_latency;
}
