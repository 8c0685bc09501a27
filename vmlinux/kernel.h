// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The kernel's types, with only the members that we read. CO-RE finds their real offsets.
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
  struct list_head* next;
};

struct ns_common {
  unsigned int inum;
};
struct pid_namespace {
  struct ns_common ns;
};
struct upid {
  int nr;
  struct pid_namespace* ns;
};
struct pid {
  unsigned int level;
  struct upid numbers[1];
};

struct kernfs_node {
  __u64 id;
};
struct cgroup_root {
  int hierarchy_id;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};
struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node* kn;
  struct cgroup_root* root;
};
struct cgrp_cset_link {
  struct cgroup* cgrp;
  struct list_head cgrp_link;
};
struct css_set {
  struct cgroup* dfl_cgrp;
  struct list_head cgrp_links;
};

typedef struct {
  int counter;
} atomic_t;
struct signal_struct {
  atomic_t live;
};
struct task_struct {
  int pid;
  int tgid;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  struct signal_struct* signal;
  struct css_set* cgroups;
};

// The suffix, which CO-RE ignores, keeps these apart from the types in <linux/perf_event.h>.
struct perf_event_attr___lw {
  __u32 type;
  __u64 config;
};
struct perf_event {
  struct perf_event_attr___lw attr;
};
union perf_mem_data_src___lw {
  __u64 val;
};
union perf_sample_weight___lw {
  __u64 full;
};
struct perf_sample_data {
  __u64 sample_flags;
  union perf_mem_data_src___lw data_src;
  union perf_sample_weight___lw weight;
};
struct perf_sample_data___5_10 {
  __u64 weight;
};
struct bpf_perf_event_data_kern {
  struct perf_sample_data* data;
  struct perf_event* event;
};

#pragma clang attribute pop
