#pragma once

#include <string>
#include <vector>

#include "sys/files.h"
#include "sys/result.h"

namespace lw {

inline constexpr int kMaxCpus = 8192;

// Sorted, each CPU once.
using CpuList = std::vector<int>;

// Reads and writes the kernel's spelling, such as "0-3,8".
Result<CpuList> parse_cpu_list(const std::string& text);
std::string format_cpu_list(const CpuList& cpus);

// One of the lists in /sys/devices/system/cpu: "online", "possible", "nohz_full". Empty if absent.
CpuList system_cpus(const Roots& roots, const std::string& list);

// Those of `cpus` on which this thread may run.
CpuList within_affinity(CpuList cpus);
// Keeps this thread to one CPU. It is safe after a fork.
[[nodiscard]] bool pin_to(int cpu);

// The NUMA node of each CPU, by CPU number; -1 where the machine does not say.
std::vector<int> numa_nodes(const Roots& roots);

}  // namespace lw
