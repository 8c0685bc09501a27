#include "machines.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace lw::pmu {
namespace {

constexpr const char* kBigLoads = "event=0xcd,umask=0x1,ldlat=3";
constexpr const char* kAux = "event=0x03,umask=0x82";

}  // namespace

Tree::Tree() : root_(std::filesystem::temp_directory_path() / "linewatch-pmu-XXXXXX") {
  if (!::mkdtemp(root_.data())) std::abort();
}

Tree::~Tree() {
  std::filesystem::remove_all(root_);
}

Tree& Tree::put(const std::string& path, const std::string& text) {
  const std::filesystem::path file =
      root_ + (path.starts_with('/') ? "" : "/sys/bus/event_source/devices/") + path;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file) << text << '\n';
  return *this;
}

Tree& Tree::processor(const std::string& vendor, int family, int model) {
  return put("/proc/cpuinfo", fmt::format("processor\t: 0\nvendor_id\t: {}\ncpu family\t: {}\n"
                                          "model\t\t: {}\nmodel name\t: A test\n",
                                          vendor, family, model));
}

Tree& Tree::intel_pmu(const std::string& name, int type, const std::string& loads,
                      const std::string& stores) {
  put(name + "/type", std::to_string(type)).put(name + "/caps/max_precise", "3");
  put(name + "/format/event", "config:0-7").put(name + "/format/umask", "config:8-15,40-47");
  put(name + "/format/cmask", "config:24-31").put(name + "/format/inv", "config:23");
  put(name + "/format/ldlat", "config1:0-15").put(name + "/format/offcore_rsp", "config1:0-63");
  put(name + "/events/cpu-cycles", "event=0x3c").put(name + "/events/mem-loads", loads);
  return stores.empty() ? *this : put(name + "/events/mem-stores", stores);
}

Tree& Tree::skylake(int model) {
  return processor("GenuineIntel", 6, model)
      .intel_pmu("cpu", 4, kBigLoads, "event=0xd0,umask=0x82");
}

Tree& Tree::sapphire_rapids() {
  processor("GenuineIntel", 6, 0x8f).intel_pmu("cpu", 4, kBigLoads, "event=0xcd,umask=0x2");
  return put("cpu/events/mem-loads-aux", kAux);
}

Tree& Tree::alder_lake() {
  processor("GenuineIntel", 6, 0x97).intel_pmu("cpu_core", 4, kBigLoads, "event=0xcd,umask=0x2");
  intel_pmu("cpu_atom", 10, "event=0xd0,umask=0x5,ldlat=3", "event=0xd0,umask=0x6");
  return put("cpu_core/events/mem-loads-aux", kAux)
      .put("cpu_core/cpus", "0-3")
      .put("cpu_atom/cpus", "4-7");
}

Tree& Tree::zen(int family, int model, bool ldlat, bool swfilt_ldst) {
  processor("AuthenticAMD", family, model);
  put("cpu/type", "4").put("cpu/events/cpu-cycles", "event=0x76").put("cpu/caps/max_precise", "0");
  put("ibs_op/type", "11").put("ibs_op/format/cnt_ctl", "config:19");
  if (ldlat || swfilt_ldst) put("ibs_op/format/swfilt", "config2:0");
  if (ldlat) put("ibs_op/format/ldlat", "config1:0-11").put("ibs_op/caps/ldlat", "1");
  if (swfilt_ldst) {
    put("ibs_op/format/ldop", "config1:12").put("ibs_op/format/stop", "config1:13");
    put("ibs_op/caps/swfilt_ldst", "1");
  }
  return *this;
}

}  // namespace lw::pmu
