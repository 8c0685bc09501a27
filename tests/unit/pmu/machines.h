#pragma once

#include <string>
#include <vector>

#include "pmu/events.h"

namespace lw::pmu {

// A /sys and a /proc in a temporary folder.
class Tree {
 public:
  Tree();
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree();

  // "cpu/events/mem-loads" is below the folder of PMUs, and "/proc/cpuinfo" below the root.
  Tree& put(const std::string& path, const std::string& text);
  Tree& processor(const std::string& vendor, int family, int model);

  Tree& skylake(int model = 0x55);
  Tree& sapphire_rapids();
  Tree& alder_lake();
  Tree& zen(int family, int model, bool ldlat = false, bool swfilt_ldst = false);
  Tree& intel_pmu(const std::string& name, int type, const std::string& loads,
                  const std::string& stores);

  [[nodiscard]] Roots roots() const { return {.sys = root_ + "/sys", .proc = root_ + "/proc"}; }

 private:
  std::string root_;
};

}  // namespace lw::pmu
