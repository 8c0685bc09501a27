// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Registers the PMUs of one processor.
#include <linux/module.h>

#include "standin.h"

static char* profile_name = "";
module_param_named(profile, profile_name, charp, 0444);

// There is no exit function: a guest keeps its processor until it is switched off.
static int __init standin_init(void) {
  int error = 0;
#ifdef CONFIG_X86
  if (!boot_cpu_has(X86_FEATURE_HYPERVISOR)) return -ENODEV;
  // From here on the kernel points into this module, which a failed load would free.
  error = units_init(profile_name);
#endif
  if (!error && strcmp(profile_name, "neoverse") == 0) error = spe_init();
  error = error ?: uncore_init(profile_name) ?: device_init();
  if (error) panic("standin: cannot register: %d", error);
  return 0;
}

module_init(standin_init);
MODULE_DESCRIPTION("A stand-in memory PMU for linewatch's test guests");
MODULE_LICENSE("Dual BSD/GPL");
