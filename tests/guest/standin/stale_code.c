// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// QEMU 7.2 can miss one CPU's write to code that another is just translating. The kernel patches
// itself by way of an int3, and would die of one that it has long removed. So guests boot on one
// CPU, and start the second only once this handler is there.
#include <linux/kdebug.h>

#include "standin.h"

static int on_exception(struct notifier_block* block, unsigned long kind, void* data) {
  struct pt_regs* regs = ((struct die_args*)data)->regs;
  if (kind != DIE_INT3 || user_mode(regs)) return NOTIFY_DONE;
  u8* code = (u8*)regs->ip - 1;
  if (READ_ONCE(*code) == 0xcc) return NOTIFY_DONE;
  // Any write has the emulator translate it again. Guests boot with rodata=off.
  asm volatile("lock orb $0, %0" : "+m"(*code));
  regs->ip--;
  pr_info("standin: stale code at %pS\n", code);
  return NOTIFY_STOP;
}

int stale_code_init(void) {
  static struct notifier_block block = {.notifier_call = on_exception};
  return register_die_notifier(&block);
}
