// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What the loader tells the BPF programs, and what they keep for each CPU.
#pragma once

#include "filter.h"
#include "program.h"

#define LW_MAX_EVENTS 48
#define LW_MAX_SELECTED 16384

struct lw_event {
  __u64 config;
  __u64 implied_mask;
  __u64 implied_bits;
  __u32 type;
  __u32 fields;  // lw_field bits
  struct lw_filter filter;
  __u64 index;  // for lw_sample.event: a hybrid's PMUs share one
};

struct lw_config {
  __u64 cgroup;         // select this cgroup and those below it; 0 for all
  __u32 pid_namespace;  // its inode; 0 for the initial one
  __u32 v1_hierarchy;   // names the workload of tasks at the root of v2; 0 for none
  __u8 use_v2;
  __u8 by_pid;  // select the processes in the map `selected`
  __u16 event_count;
  struct lw_event events[LW_MAX_EVENTS];
};

// Written by its own CPU only, but for `active`.
struct lw_cpu {
  __u64 sequence;  // odd while the hardware program is inside a table
  __u64 active;    // the table to write, 0 or 1; user space flips it

  __u64 ticks;
  __u64 ticks_filtered;
  __u64 ticks_lost;
  __u64 traps_lost;

  // The last v1 cgroup looked up, since that is a walk along a list.
  __u64 cached_key;
  __u64 cached_cgroup;

  __u64 facts[LW_FACTS];  // of the sample that the filters are looking at
};
