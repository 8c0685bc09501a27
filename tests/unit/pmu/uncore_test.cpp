#include "pmu/uncore.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "machines.h"

namespace lw::pmu {
namespace {

using Strings = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;

void add_box(Tree& tree, const std::string& name, const std::string& cpus = "0") {
  tree.put(name + "/type", "20").put(name + "/cpumask", cpus);
  tree.put(name + "/format/event", "config:0-7").put(name + "/format/umask", "config:8-15,32-55");
}

// Each event, or the error. `aliases` is the text of a file.
Strings planned(Tree& tree, const std::string& aliases = "", const Strings& wanted = {}) {
  tree.put("/sys/aliases.json", aliases);
  const Strings files(!aliases.empty(), tree.roots().sys + "/aliases.json");
  const Result<UncorePlan> plan = plan_uncore(tree.roots(), files, wanted);
  if (!plan) return {plan.error().text()};
  Strings lines;
  for (const UncoreEvent& e : plan->events) {
    lines.push_back(fmt::format("{}/{}/{} {:x} cpu{} socket{} {:g}{}", e.pmu, e.name, e.direction,
                                e.config[0], e.cpu, e.socket, e.scale, e.unit));
  }
  return lines;
}

TEST(Unit, MatchesItsInstancesOnly) {
  for (const auto& [unit, pmu, matches] :
       {std::tuple{"uncore_imc", "uncore_imc", true},
        {"uncore_imc", "uncore_imc_11", true},
        {"imc", "uncore_imc_0", true},
        {"uncore_imc", "uncore_imc_free_running_0", false},
        {"uncore_imc_free_running", "uncore_imc_free_running_0", true},
        {"uncore_imc_0", "uncore_imc_1", false},
        {"hisi_sccl,ddrc", "hisi_sccl3_ddrc1", true},
        {"hisi_sccl,ddrc", "hisi_sccl1_ddrc0_1", true},
        {"hisi_sccl,ddrc", "hisi_sccl1_l3c0", false},
        {"ddrc,hisi_sccl", "hisi_sccl3_ddrc1", false},
        {"hisi_sccl,ddrc", "hisi_sicl3_ddrc1", false},
        {"ali_drw", "ali_drw_21000", true},
        {".*", "uncore_imc_0", false}}) {
    EXPECT_EQ(is_instance(unit, pmu), matches) << unit << " " << pmu;
  }
}

TEST(Uncore, CountsEachSocketOnceInSysfsUnits) {
  Tree tree;
  tree.put("/sys/devices/system/cpu/cpu28/topology/physical_package_id", "1");
  add_box(tree, "uncore_imc_0", "0,28");
  tree.put("uncore_imc_0/events/cas_count_read", "event=0x04,umask=0x03");
  tree.put("uncore_imc_0/events/cas_count_read.scale", "3.0517578125e-5");
  tree.put("uncore_imc_0/events/cas_count_read.unit", "MiB");
  add_box(tree, "uncore_imc_free_running_0");
  tree.put("uncore_imc_free_running_0/events/data_read", "event=0xff,umask=0x20");
  EXPECT_THAT(planned(tree),
              ElementsAre("uncore_imc_0/cas_count_read/read 304 cpu0 socket0 32bytes",
                          "uncore_imc_0/cas_count_read/read 304 cpu28 socket1 32bytes"));
}

TEST(Uncore, TakesAliasesAsPerfAndIntelWriteThem) {
  Tree tree;
  add_box(tree, "uncore_cha_0");
  add_box(tree, "uncore_cha_1");
  tree.put("uncore_cha_1/identifier", "0x30");
  const std::string event = R"({"EventName": "UNC_CHA.HITM", "Unit": "CHA", "EventCode": "0x35",
      "UMask": "0x01", "UMaskExt": "0xC8", "ScaleUnit": "64Bytes", "Compat": "0x2f|0x30"})";
  const std::string other =
      R"({"EventName": "INST_RETIRED.ANY"}, {"MetricName": "m", "Unit": "x"})";
  for (const std::string& text :
       {fmt::format("[{}, {}]", event, other), "\xef\xbb\xbf[\r\n" + event + "]\r\n",
        R"({"Header": {}, "Events": [)" + event + "]}"}) {
    EXPECT_THAT(planned(tree, text, {"Unc_Cha.Hitm", "unc_cha.hitm"}),
                ElementsAre("uncore_cha_1/unc_cha.hitm/ c800000135 cpu0 socket0 64bytes"));
  }
  EXPECT_THAT(planned(tree, "[" + event + "]", {"unc_cha.hit"}),
              ElementsAre(HasSubstr("Did you mean unc_cha.hitm?")));
}

TEST(Uncore, NamesTheFaultOfAFile) {
  Tree tree;
  const auto with = [](const std::string& more) {
    return R"([{"EventName": "e", "Unit": "cha", )" + more + "}]";
  };
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"[{]", "is not JSON"},
           {"[]", "has no event"},
           {std::string(100'000, '['), "is not JSON"},
           {with(R"("EventCode": "ten")"), "e: its eventcode \"ten\" is not a number"},
           {with(R"("ScaleUnit": "Bytes")"), "ScaleUnit"},
           {with(R"("Compat": "a{9999}{9999}")"), "Compat"}}) {
    EXPECT_THAT(planned(tree, text), ElementsAre(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace lw::pmu
