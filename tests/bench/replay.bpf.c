// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Replays samples through the product's hardware program. One of its own type cannot be test-run,
// so this lays out what the kernel would pass it, and the same inline code reads that.
#include "replay.h"

#include "bpf/common.bpf.h"

// One thread replays the samples of several.
static __u64 thread = 0;
#define bpf_get_current_pid_tgid() (bpf_get_current_pid_tgid() + thread)

#include "bpf/hardware.bpf.h"

struct context {
  struct bpf_perf_event_data view;  // its start doubles as the kernel's own form of the context
  __u8 data[1024];
  __u8 event[2048];
};
MAPPED_ARRAY(contexts, struct context, 1);
MAPPED_ARRAY(stream, struct replayed, REPLAY_BATCH);

__u64 nanoseconds = 0;

#define FIELD(bytes, type, member) (*(__u64*)((bytes) + bpf_core_field_offset(type, member)))

__noinline int replay_one(__u32 index) {
  const __u32 zero = 0;
  struct context* context = bpf_map_lookup_elem(&contexts, &zero);
  const struct replayed* sample = bpf_map_lookup_elem(&stream, &index);
  if (!context || !sample) return 0;
  FIELD((__u8*)context, struct bpf_perf_event_data_kern, data) = (__u64)context->data;
  FIELD((__u8*)context, struct bpf_perf_event_data_kern, event) = (__u64)context->event;
  FIELD(context->data, struct perf_sample_data, sample_flags) = ~0ULL;
  FIELD(context->data, struct perf_sample_data, data_src) = sample->data_src;
  FIELD(context->data, struct perf_sample_data, weight) = sample->latency;
  FIELD(context->event, struct perf_event, attr.config) = (sample->data_src & LW_SRC_STORE) != 0;
  context->view.addr = sample->addr;
  context->view.sample_period = 1000;
  context->view.regs.rip = sample->ip;
  context->view.regs.eflags = 1 << 3;
  thread = sample->thread;
  take_sample(&context->view);
  return 0;
}

// The arguments are the first sample and their number.
SEC("raw_tp")
int replay(struct bpf_raw_tracepoint_args* ctx) {
  const __u64 start = bpf_ktime_get_ns();
  for (__u32 i = 0; i < REPLAY_BATCH && i < ctx->args[1]; i++) replay_one(ctx->args[0] + i);
  nanoseconds += bpf_ktime_get_ns() - start;
  return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
