#pragma once

#include <functional>
#include <string>
#include <vector>

#include "filter/expression.h"

namespace lw::filter {

constexpr uint32_t fact_bits(std::initializer_list<lw_fact> facts) {
  uint32_t bits = 0;
  for (const lw_fact fact : facts) bits |= 1U << fact;
  return bits;
}

// What lw_set_facts fills in.
inline constexpr uint32_t kLiveFacts = (2U << LW_F_COMM_END) - 1;

// What some samples can tell.
struct Origin {
  std::string name;     // "the timer source"
  unsigned fields = 0;  // lw_field bits
  uint32_t facts = kLiveFacts;
  std::string field_fix;  // what to do about a missing field
  std::string fact_fix;
  bool has_pods = true;
  // The ids that samples from a cgroup may carry; none if there is no such cgroup.
  std::function<std::vector<uint64_t>(const std::string& path)> cgroup_ids;
};

// With more, eight views and the agent's own filter would not fit the slots.
inline constexpr size_t kMaxPrograms = 3;

// The kernel knows neither where a process has a global nor what its pod is called. So a filter has
// a case for each symbol, pod and namespace that it names, and for none of them, in every
// combination.
struct Compiled {
  std::vector<std::string> symbols;
  // Names, and prefixes that end in *.
  std::vector<std::string> pods;
  std::vector<std::string> namespaces;
  std::vector<lw_program> programs;  // no two alike
  // Indexes of programs. From a workload's first case on, [i + 1] is for symbols[i].
  std::vector<size_t> cases;
  uint32_t facts = 0;  // those that it reads

  [[nodiscard]] bool names_workloads() const { return !pods.empty() || !namespaces.empty(); }
  // Both names are empty outside a pod.
  [[nodiscard]] size_t first_case(std::string_view pod_namespace, std::string_view pod) const;

  // `values` has LW_FACTS words.
  [[nodiscard]] bool keeps(const __u64* values, size_t symbol_case = 0) const {
    return lw_run(&programs[cases[symbol_case]], values);
  }
};

// Whether a program gives one answer for every sample.
inline bool is_constant(const lw_program& program) {
  return program.start >= LW_TESTS;
}

// Refuses a filter that needs what the samples lack.
Result<Compiled> compile(const Expression& expression, const Origin& origin);

// The first 15 bytes of a thread's name, as the kernel keeps them.
void set_comm(lw_task& task, std::string_view name);

}  // namespace lw::filter
