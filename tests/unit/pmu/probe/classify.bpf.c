// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Runs the BPF build of the decoder on the arguments of a test run.
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/classify.h"

__u64 result = 0;

SEC("raw_tp")
int decode(struct bpf_raw_tracepoint_args* ctx) {
  result = lw_classify(ctx->args[0], ctx->args[1]);
  return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
