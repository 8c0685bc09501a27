// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include <linux/types.h>

#define REPLAY_BATCH 64

// As hardware.py writes them.
struct replayed {
  __u64 ip;
  __u64 thread;
  __u64 addr;
  __u64 latency;
  __u64 data_src;
};
