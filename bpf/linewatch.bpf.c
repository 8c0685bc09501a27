// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// One object holds every program, so that the kernel's BTF is parsed once.
#include "hardware.bpf.h"
#include "ring.bpf.h"
#if defined(__TARGET_ARCH_x86)
#include "registers.bpf.h"
#endif

char LICENSE[] SEC("license") = "Dual BSD/GPL";
