// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// /dev/standin
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "standin.h"

static long play(const void __user* from) {
  struct standin_batch* batch = memdup_user(from, sizeof(*batch));
  if (IS_ERR(batch)) return PTR_ERR(batch);

  long result = -EINVAL;
  unsigned long flags;
  // With interrupts off, no tick can stop an event or switch tasks before the NMI arrives, and no
  // CPU can go offline.
  local_irq_save(flags);
  if (batch->count <= STANDIN_MAX_OPS && (u32)batch->cpu < nr_cpu_ids && cpu_online(batch->cpu)) {
    result = spe_deliver(batch);
    if (IS_ENABLED(CONFIG_X86) && result == -ENODEV) result = deliver(batch);
  }
  local_irq_restore(flags);
  kfree(batch);
  return result;
}

static long on_ioctl(struct file* file, unsigned int command, unsigned long argument) {
  if (command == STANDIN_PLAY) return play((const void __user*)argument);
  if (command != STANDIN_RUNNING) return -ENOTTY;
  return spe_running() + (IS_ENABLED(CONFIG_X86) ? count_running() : 0);
}

static const struct file_operations operations = {.owner = THIS_MODULE, .unlocked_ioctl = on_ioctl};
static struct miscdevice device = {
    .minor = MISC_DYNAMIC_MINOR, .name = "standin", .fops = &operations};

int device_init(void) {
  return misc_register(&device);
}
