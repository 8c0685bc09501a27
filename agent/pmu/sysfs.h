#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "pmu/spec.h"
#include "sys/cpus.h"
#include "sys/files.h"
#include "sys/result.h"

namespace lw::pmu {

// perf_event_attr's config, config1 and config2.
using Config = std::array<uint64_t, 3>;

// Where the bits of a term go. A value fills a mask with gaps from its low bits up.
struct Field {
  unsigned word = 0;
  uint64_t mask = 0;

  [[nodiscard]] uint64_t largest() const;
  [[nodiscard]] uint64_t get(const Config& config) const;
  void set(Config& config, uint64_t value) const;
};

// The text of a file in a PMU's format folder, such as "config:8-15,40-47".
std::optional<Field> parse_field(const std::string& text);

// A folder of /sys/bus/event_source/devices.
struct Pmu {
  std::string name;
  uint32_t type = 0;
  std::map<std::string, Field> fields;
  std::map<std::string, Terms> events;  // without terms where the file cannot be understood
  std::map<std::string, std::string> caps;
  CpuList cpus;           // empty for all
  std::string cpus_file;  // where they were read, if anywhere
  CpuList cpumask;        // where to open a PMU that is no core's own

  [[nodiscard]] bool has_cap(const std::string& cap) const;
  // The value of a field; 0 if the PMU has no such field.
  [[nodiscard]] uint64_t get(const Config& config, const std::string& field) const;
};

// Nothing if the PMU is absent, or if it serves only some CPUs and none of them is online.
std::optional<Pmu> read_pmu(const Roots& roots, const std::string& name);

// Named events go in first, so that the other terms override theirs.
Result<Config> encode(const Pmu& pmu, const Terms& terms);

// The first processor of /proc/cpuinfo. Whatever that does not say is empty or 0.
struct Processor {
  std::string vendor;
  int family = 0;
  int model = 0;
  std::string name;
};

Processor read_processor(const Roots& roots);
// The register that tells the design of an Arm core; 0 if unknown.
uint64_t main_id(const Roots& roots, int cpu);

}  // namespace lw::pmu
