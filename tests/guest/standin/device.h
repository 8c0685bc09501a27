// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What user space may ask of the stand-in PMU, through /dev/standin.
#pragma once

#include <linux/ioctl.h>
#include <linux/types.h>

// One retired operation. Each running event that would sample it does.
struct standin_op {
  __u64 ip;
  __u64 addr;      // 0 if the hardware has none
  __u64 data_src;  // as Linux 6.12 would decode it
  __u64 period;    // 0 for the event's own
  __u32 latency;
  // Intel: the one event (umask and code) that it counts for; 0 for mem-loads or mem-stores.
  // SPE: the code of its data source.
  __u32 event;
};

#define STANDIN_MAX_OPS 32

// Played in one NMI.
struct standin_batch {
  __s32 cpu;  // on the caller's own CPU the samples are the caller's; on another, of whatever runs
  __u32 count;
  __u64 patient;  // fail with EAGAIN while SPE is off, as it is for a moment in each drain
  struct standin_op ops[STANDIN_MAX_OPS];
};

// Returns how many samples the PMU took.
#define STANDIN_PLAY _IOW('L', 1, struct standin_batch)
// Returns how many sampling events are running on the caller's CPU.
#define STANDIN_RUNNING _IO('L', 2)
