// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Runs the loaded filters on a sample. User space changes them at any time, through mapped memory.
#pragma once

#include "task.bpf.h"

MAPPED_ARRAY(programs, struct lw_program, LW_SLOTS);

volatile struct lw_slots slots = {};

// The facts lie in a map, since before Linux 5.12 a global function takes only numbers.
__noinline __u32 run_slot(__u32 slot) {
  if (!(slots.loaded >> slot & 1)) return 0;
  const struct lw_program* program = bpf_map_lookup_elem(&programs, &slot);
  const struct lw_cpu* cpu = this_cpu();
  return program && cpu && lw_run(program, cpu->facts);
}

__noinline __u32 run_slots(void) {
  __u32 kept = 0;
  for (__u32 slot = 0; slot < LW_SLOTS && slots.loaded >> slot; slot++) {
    kept |= run_slot(slot) << slot;
  }
  return kept;
}

// The slots that keep a sample of the current task, with LW_DETAILED if that is wanted.
static __always_inline __u32 offer(struct lw_cpu* cpu, const struct lw_sample* sample) {
  if (!slots.loaded) return slots.detailed;
  struct lw_task task = {};
  read_task(&task);
  lw_set_facts(cpu->facts, sample, &task);
  return run_slots() | slots.detailed;
}
