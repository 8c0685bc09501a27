// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What a timer tick or a watchpoint trap sends to user space, which finds the access in it.
#pragma once

#include "table.h"

#define LW_CODE_BEFORE 64
#define LW_PEEKS 4
#define LW_RECIPES 1024
#define LW_STACK_BYTES 4096

// Indexes of lw_registers.values. The first 16 are the registers, in the order of their encoding.
#define LW_VALUE_SP 4
#define LW_VALUE_IP 16
#define LW_VALUE_PEEK 17
#define LW_VALUES (LW_VALUE_PEEK + LW_PEEKS)

struct lw_registers {
  struct lw_sample sample;  // of a trap, `addr` is the watched word
  struct lw_task task;
  __u64 values[LW_VALUES];
  __u64 peeked_at[LW_PEEKS];
  __u64 thread_pointer;
  __u8 before[LW_CODE_BEFORE];  // the `before_size` bytes that end at the ip
  __u8 at[LW_CODE_BYTES];       // zeros if unreadable
  __u8 before_size;
  __u8 peeks;
  __u8 is_trap;
  __u8 is_32_bit;
  __u32 stack_size;  // of lw_registers_and_stack
};

struct lw_registers_and_stack {
  struct lw_registers registers;
  __u8 stack[LW_STACK_BYTES];
};

#define LW_BURST_SITES 64
#define LW_AWAITED_BYTES 32

// What user space wants of one burst of watchpoints.
struct lw_burst {
  __u64 awaited_ip;             // a tick just past this instruction wakes it; 0 for none
  __s64 stacks_left;            // so many more traps may bring their stack
  __u64 sites[LW_BURST_SITES];  // hashes of those that did
};

// An instruction that overwrites its own base register leaves no address behind, but the pointer
// was usually reloaded from memory just before. User space works out where from, and leaves a
// recipe; later samples of that code then read the pointer while it is still there.
struct lw_recipe {
  __u64 key;  // lw_recipe_key; 0 while being written
  __s32 offsets[LW_PEEKS];
  __u8 bases[LW_PEEKS];  // peek i reads 8 bytes at values[bases[i]] + offsets[i]
  __u32 peeks;
};

// The same for the same code, wherever it is mapped.
LW_INLINE __u64 lw_recipe_key(const struct lw_registers* registers) {
  __u64 key = registers->sample.ip % 4096;
  for (int i = 0; i < LW_CODE_BEFORE; i += 8) {
    __u64 word;
    __builtin_memcpy(&word, __builtin_assume_aligned(&registers->before[i], 8), 8);
    key = lw_mix(key, word);
  }
  return key;
}
