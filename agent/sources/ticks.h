#pragma once

#include "bpf/filter.h"
#include "sources/batch.h"
#include "sources/programs.h"

namespace lw {

// Turns the timer ticks and watchpoint traps in the BPF ring into accesses. Ticks then meet the
// filter and the classifier that hardware samples meet in the kernel.
void drain_ticks_and_traps(Programs& programs, const lw_filter& filter, Batch& batch, Fates& fates);

}  // namespace lw
