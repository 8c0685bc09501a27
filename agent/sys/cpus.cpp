#include "sys/cpus.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sched.h>

#include <array>
#include <set>

namespace lw {
namespace {

using CpuMask = std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE>;

CpuList read_list(const std::string& path) {
  return parse_cpu_list(read_value(path).value_or("")).value_or(CpuList{});
}

}  // namespace

Result<CpuList> parse_cpu_list(const std::string& text) {
  std::set<int> cpus;
  for (const absl::string_view range : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const size_t dash = range.find('-');
    const absl::string_view end = dash == absl::string_view::npos ? range : range.substr(dash + 1);
    int first = 0;
    int last = 0;
    if (!absl::SimpleAtoi(range.substr(0, dash), &first) || !absl::SimpleAtoi(end, &last) ||
        first > last || last >= kMaxCpus) {
      return usage_error(fmt::format("'{}' is not a list of CPUs", text),
                         fmt::format("Write it like 0-3,8, with numbers below {}", kMaxCpus));
    }
    for (int cpu = first; cpu <= last; ++cpu) cpus.insert(cpu);
  }
  return CpuList(cpus.begin(), cpus.end());
}

std::string format_cpu_list(const CpuList& cpus) {
  std::string text;
  for (size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", cpus[first]);
    if (last > first) text += fmt::format("-{}", cpus[last]);
  }
  return text;
}

CpuList system_cpus(const Roots& roots, const std::string& list) {
  return read_list(roots.sys + "/devices/system/cpu/" + list);
}

CpuList within_affinity(CpuList cpus) {
  CpuMask mask{};
  ::sched_getaffinity(0, sizeof(mask), mask.data());
  std::erase_if(cpus, [&](int cpu) { return !CPU_ISSET_S(cpu, sizeof(mask), mask.data()); });
  return cpus;
}

bool pin_to(int cpu) {
  CpuMask mask{};
  CPU_SET_S(cpu, sizeof(mask), mask.data());
  return ::sched_setaffinity(0, sizeof(mask), mask.data()) == 0;
}

std::vector<int> numa_nodes(const Roots& roots) {
  const std::string base = roots.sys + "/devices/system/node/";
  std::vector<int> nodes;
  for (const int node : read_list(base + "online")) {
    for (const size_t cpu : read_list(fmt::format("{}node{}/cpulist", base, node))) {
      if (cpu >= nodes.size()) nodes.resize(cpu + 1, -1);
      nodes[cpu] = node;
    }
  }
  return nodes;
}

}  // namespace lw
