// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Who the current task is, and whether it is selected.
#pragma once

#include "common.bpf.h"

#define MAX_PID_LEVELS 8
#define MAX_HIERARCHIES 24
#define MAX_CGROUP_DEPTH 32

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u8);
} selected SEC(".maps");

// Functions that are not static are verified once, not once for every path that reaches them.

// The id of a task in the agent's pid namespace, which may be above the task's own.
__noinline __u32 id_of(__u64 task_address) {
  struct task_struct* task = (void*)task_address;
  if (!config.pid_namespace) return BPF_CORE_READ(task, pid);

  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  const __u32 level = BPF_CORE_READ(pid, level);
  for (__u32 i = 1; i <= level && i <= MAX_PID_LEVELS; i++) {
    struct upid* upid =
        (void*)pid + bpf_core_field_offset(pid->numbers) + i * bpf_core_type_size(struct upid);
    if (BPF_CORE_READ(upid, ns, ns.inum) == config.pid_namespace) return BPF_CORE_READ(upid, nr);
  }
  return BPF_CORE_READ(task, pid) | LW_FOREIGN_TASK;
}

static __always_inline __u32 process_of(struct task_struct* task) {
  return id_of((__u64)BPF_CORE_READ(task, group_leader));
}

// The current task's struct cgroup on the v1 hierarchy that we follow.
__noinline __u64 v1_cgroup(void) {
  struct task_struct* task = (void*)bpf_get_current_task();
  struct css_set* set = BPF_CORE_READ(task, cgroups);
  struct lw_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  // A freed set's address can come back, so the cache holds for one thread only.
  const __u64 key = (__u64)set ^ bpf_get_current_pid_tgid() << 40;
  if (cpu->cached_key == key) return cpu->cached_cgroup;

  struct list_head* head = (void*)set + bpf_core_field_offset(set->cgrp_links);
  struct list_head* node = BPF_CORE_READ(head, next);
  for (int i = 0; i < MAX_HIERARCHIES && node && node != head; i++) {
    struct cgrp_cset_link* link =
        (void*)node - bpf_core_field_offset(struct cgrp_cset_link, cgrp_link);
    struct cgroup* cgroup = BPF_CORE_READ(link, cgrp);
    if (BPF_CORE_READ(cgroup, root, hierarchy_id) == (int)config.v1_hierarchy) {
      cpu->cached_key = key;
      cpu->cached_cgroup = (__u64)cgroup;
      return (__u64)cgroup;
    }
    node = BPF_CORE_READ(node, next);
  }
  return 0;
}

// The id of the cgroup that names the current task's workload.
static __always_inline __u64 workload_cgroup(void) {
  const __u64 v2 = config.use_v2 ? bpf_get_current_cgroup_id() : LW_ROOT_OF_V2;
  if (v2 != LW_ROOT_OF_V2 || !config.v1_hierarchy) return v2;
  struct cgroup* cgroup = (void*)v1_cgroup();
  return BPF_CORE_READ(cgroup, kn, id) | LW_CGROUP_V1;
}

__noinline int in_selected_cgroup(void) {
  struct task_struct* task = (void*)bpf_get_current_task();
  struct cgroup* cgroup =
      config.cgroup & LW_CGROUP_V1 ? (void*)v1_cgroup() : BPF_CORE_READ(task, cgroups, dfl_cgrp);
  for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
    if (BPF_CORE_READ(cgroup, kn, id) == (config.cgroup & ~LW_CGROUP_V1)) return 1;
    cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
  }
  return 0;
}

// Fills in when and where the sample was taken. Returns 0 if the task is not selected.
static __always_inline int identify(struct lw_sample* sample) {
  if (config.cgroup && !in_selected_cgroup()) return 0;
  if (config.pid_namespace) {
    struct task_struct* task = (void*)bpf_get_current_task();
    sample->pid = process_of(task);
    sample->tid = id_of((__u64)task);
  } else {
    const __u64 ids = bpf_get_current_pid_tgid();
    sample->pid = ids >> 32;
    sample->tid = ids;
  }
  if (config.by_pid && !bpf_map_lookup_elem(&selected, &sample->pid)) return 0;
  sample->cgroup = workload_cgroup();
  sample->time = bpf_ktime_get_ns();
  sample->cpu = bpf_get_smp_processor_id();
  return 1;
}

static __always_inline void read_task(struct lw_task* task) {
  task->owner = bpf_get_current_uid_gid();
  bpf_get_current_comm(task->comm, sizeof(task->comm));
}

// CPU-wide events are not inherited, so these two keep the selected processes' children selected.
SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args* ctx) {
  const __u32 parent = process_of((void*)ctx->args[0]);
  const __u32 child = process_of((void*)ctx->args[1]);
  const __u8 yes = 1;
  if (child != parent && bpf_map_lookup_elem(&selected, &parent)) {
    bpf_map_update_elem(&selected, &child, &yes, BPF_ANY);
  }
  return 0;
}

SEC("raw_tp/sched_process_exit")
int on_task_exit(struct bpf_raw_tracepoint_args* ctx) {
  struct task_struct* task = (void*)ctx->args[0];
  const __u32 pid = process_of(task);
  if (!BPF_CORE_READ(task, signal, live.counter) && bpf_map_lookup_elem(&selected, &pid)) {
    bpf_map_delete_elem(&selected, &pid);
  }
  return 0;
}
