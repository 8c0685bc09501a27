// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What every program uses.
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <linux/perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "../vmlinux/kernel.h"
#include "config.h"

const volatile struct lw_config config = {};

// Hidden from the compiler, which would read the initial zeros through a plain pointer.
static __always_inline const struct lw_event* event_at(__u64 index) {
  const struct lw_event* event = (const struct lw_event*)&config.events[index];
  __asm__ volatile("" : "+r"(event));
  return event;
}

// Plain arrays that we index by CPU: the per-CPU kinds cannot be mapped, and a map system call
// makes the kernel skip the samples that arrive during it.
#define MAPPED_ARRAY(name, value_type, count) \
  struct {                                    \
    __uint(type, BPF_MAP_TYPE_ARRAY);         \
    __uint(map_flags, BPF_F_MMAPABLE);        \
    __uint(max_entries, count);               \
    __uint(key_size, sizeof(__u32));          \
    __uint(value_size, sizeof(value_type));   \
  } name SEC(".maps")

MAPPED_ARRAY(cpus, struct lw_cpu, 1);

static __always_inline struct lw_cpu* this_cpu(void) {
  const __u32 cpu = bpf_get_smp_processor_id();
  return bpf_map_lookup_elem(&cpus, &cpu);
}

// Never faults a page in. On failure, `to` is zeroed.
static __always_inline long read_memory(void* to, __u32 size, __u64 from) {
  return lw_is_kernel(from) ? bpf_probe_read_kernel(to, size, (void*)from)
                            : bpf_probe_read_user(to, size, (void*)from);
}
