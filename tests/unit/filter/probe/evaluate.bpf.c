// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Runs the product's filter slots on a sample that the test supplies.
#include "bpf/program.bpf.h"

struct lw_sample sample = {};
struct lw_task task = {};
__u32 kept = 0;

SEC("raw_tp")
int evaluate(void) {
  struct lw_cpu* cpu = this_cpu();
  if (!cpu) return 1;
  lw_set_facts(cpu->facts, &sample, &task);
  kept = run_slots();
  return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
