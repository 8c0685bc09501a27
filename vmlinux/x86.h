// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The kernel's types that only x86-64 has.
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
  unsigned long fsbase;
};
struct task_struct___x86 {
  struct thread_struct thread;
};

#pragma clang attribute pop
