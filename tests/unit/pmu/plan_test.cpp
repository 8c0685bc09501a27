#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "machines.h"
#include "pmu/sysfs.h"
#include "sys/machine.h"
#include "words.h"

namespace lw::pmu {
namespace {

using Strings = std::vector<std::string>;

constexpr unsigned kLoad = LW_OP_LOAD;
constexpr unsigned kStore = LW_OP_STORE;

Result<Plan> try_plan(const Tree& tree, Request request) {
  if (!request.frequency) request.frequency = 1000;
  return plan(tree.roots(), request);
}

Plan planned(const Tree& tree, const Request& request = {}) {
  Result<Plan> result = try_plan(tree, request);
  if (!result) throw std::runtime_error(result.error().text());
  return *result;
}

// Each event as "name type:config:config1:config2 encoding".
Strings events(const Tree& tree, const Request& request = {}) {
  Strings lines;
  for (const Event& event : planned(tree, request).events) {
    const perf_event_attr& a = event.attr;
    lines.push_back(fmt::format("{} {}:{:x}:{:x}:{:x} {}", event.name, a.type, a.config, a.config1,
                                a.config2, event.encoding));
  }
  return lines;
}

Event only(const Tree& tree, const Request& request) {
  const Plan plan = planned(tree, request);
  EXPECT_EQ(plan.events.size(), 1U);
  return plan.events.at(0);
}

std::string notes(const Tree& tree, const Request& request) {
  return fmt::format("{}", fmt::join(planned(tree, request).notes, "\n"));
}

#define EXPECT_HAS(text, part) EXPECT_NE(std::string(text).find(part), std::string::npos) << (text)

void expect_refusal(const Tree& tree, const Request& request, const std::string& part) {
  const Result<Plan> result = try_plan(tree, request);
  ASSERT_FALSE(result) << part;
  EXPECT_TRUE(result.error().usage) << part;
  EXPECT_HAS(result.error().text(), part);
}

TEST(Field, FillsSplitRangesFromTheLowBits) {
  Config config = {~0ULL, 0, 0};
  const Field umask = parse_field("config:8-15,40-47").value();
  umask.set(config, 0x0102);
  EXPECT_EQ(config[0], 0xffff01ffffff02ffULL);
  EXPECT_EQ(umask.get(config), 0x0102U);
  EXPECT_EQ(umask.largest(), 0xffffU);
  EXPECT_EQ(parse_field("config2:0-63").value().largest(), ~0ULL);
  for (const char* bad : {"", "config", "config:", "config:64", "config:7-0", "conf:1", "\xff"}) {
    EXPECT_FALSE(parse_field(bad)) << bad;
  }
}

TEST(Plan, NeedsAMemoryPmu) {
  Tree tree;
  EXPECT_EQ(try_plan(tree, {}).error().code, ENODEV);
  tree.skylake().put("cpu/caps/max_precise", "0");
  EXPECT_EQ(try_plan(tree, {}).error().code, ENODEV);
  expect_refusal(tree, {.specs = {"hitm"}}, "Similar names: snp-hitm");
}

TEST(Intel, OpensLoadsAndStoresWithoutLargePebs) {
  Tree tree;
  tree.skylake();
  EXPECT_EQ(events(tree), (Strings{"mem-loads 4:1cd:1e:0 cpu/mem-loads,ldlat=30/pp",
                                   "mem-stores 4:82d0:0:0 cpu/mem-stores/pp"}));
  const Plan plan = planned(tree, {.period = 1001});
  EXPECT_EQ(plan.source, "pebs");
  EXPECT_FALSE(plan.needs_sample_flags);
  for (const Event& event : plan.events) {
    EXPECT_TRUE(event.attr.wakeup_events == 1 && !event.attr.watermark);
    EXPECT_TRUE(!event.attr.freq && event.attr.sample_period == 1001);
    EXPECT_TRUE(event.attr.precise_ip == 2 && event.attr.exclude_guest);
    EXPECT_FALSE(event.attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT);
    EXPECT_FALSE(event.leader || event.implied_mask || event.min_latency);
  }
  const perf_event_attr user = only(tree, {.ops = kStore, .kernel = false}).attr;
  EXPECT_TRUE(user.freq && user.sample_freq == 1000 && user.exclude_kernel && !user.exclude_user);
}

TEST(Intel, LeadsLoadsWithTheAuxiliaryEvent) {
  Tree tree;
  const Plan plan = planned(tree.sapphire_rapids(), {.user = false});
  EXPECT_EQ(plan.events.at(0).encoding, "{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/}:kpp");
  const perf_event_attr leader = plan.events.at(0).leader.value();
  EXPECT_TRUE(leader.config == 0x8203 && leader.config1 == 0 && leader.exclude_user);
  EXPECT_TRUE(leader.precise_ip == 2 && leader.sample_period > 0 && leader.wakeup_events == 1);
  EXPECT_FALSE(plan.events.at(1).leader);
  EXPECT_TRUE(only(tree, {.specs = {"r01cd"}}).leader);
  expect_refusal(tree, {.specs = {"cpu/mem-loads-aux/"}}, "no samples of its own");
}

TEST(Intel, ServesEachKindOfCoreOfAHybrid) {
  Tree tree;
  const Strings all = {
      "mem-loads 4:1cd:1e:0 {cpu_core/mem-loads-aux/,cpu_core/mem-loads,ldlat=30/}:pp",
      "mem-loads 10:5d0:1e:0 cpu_atom/mem-loads,ldlat=30/pp",
      "mem-stores 4:2cd:0:0 cpu_core/mem-stores/pp",
      "mem-stores 10:6d0:0:0 cpu_atom/mem-stores/pp"};
  EXPECT_EQ(events(tree.alder_lake()), all);
  const Event small_stores = planned(tree).events.at(3);
  EXPECT_EQ(small_stores.cpus, (CpuList{4, 5, 6, 7}));
  EXPECT_EQ(small_stores.implied_bits, LW_SRC_STORE);
  EXPECT_EQ(only(tree, {.specs = {"snp-hitm"}}).cpus, (CpuList{0, 1, 2, 3}));
  EXPECT_HAS(notes(tree, {.specs = {"snp-hitm"}}), "not sampled on CPUs 4-7");
  expect_refusal(tree, {.specs = {"cpu/mem-loads/"}}, "cpu_core/.../ or cpu_atom/.../");

  tree.put("cpu_atom/events/mem-loads", std::string("\x80\xff\0\x01", 4));
  tree.put("cpu_atom/events/mem-stores", "H");
  EXPECT_EQ(events(tree), all);
  tree.put("cpu_atom/cpus", "");
  EXPECT_EQ(events(tree), (Strings{all[0], all[2]}));
}

TEST(Intel, ClaimsOnlyTheFieldsThatACoreHas) {
  constexpr unsigned kLoads = LW_HAS_LEVEL | LW_HAS_HITM | LW_HAS_LATENCY;
  constexpr unsigned kMore = LW_HAS_TLB | LW_HAS_LOCK;
  const auto fields = [](const Tree& tree, unsigned ops) {
    return only(tree, {.ops = ops}).fields;
  };
  for (const int model : {0x55, 0x01}) {
    EXPECT_EQ(fields(Tree().skylake(model), kLoad), kLoads | kMore);
    EXPECT_EQ(fields(Tree().skylake(model), kStore), LW_HAS_LEVEL);
  }
  EXPECT_EQ(fields(Tree().sapphire_rapids(), kLoad), kLoads | kMore | LW_HAS_BLOCK);
  EXPECT_EQ(fields(Tree().sapphire_rapids(), kStore), LW_HAS_LEVEL | kMore);

  Tree nehalem;
  nehalem.processor("GenuineIntel", 6, 0x1a)
      .intel_pmu("cpu", 4, "event=0xb,umask=0x10,ldlat=3", "");
  EXPECT_EQ(fields(nehalem, kLoad | kStore), kLoads);
  EXPECT_HAS(notes(nehalem, {}), "mem-stores is not sampled");
  EXPECT_EQ(only(nehalem, {.period = 5}).attr.sample_period, 32U);
  expect_refusal(nehalem, {.ops = kStore}, "no event mem-stores");
}

TEST(Intel, KnowsWhatEachDataAddressEventMeans) {
  const struct {
    const char* name;
    const char* intel_name;
    uint64_t config;
    const char* counters;
  } cases[] = {
      // clang-format off
      {"stlb-miss-loads", "MEM_INST_RETIRED.STLB_MISS_LOADS", 0x11d0, "loads tlb_miss load_no_level"},
      {"stlb-miss-stores", "MEM_UOPS_RETIRED.STLB_MISS_STORES", 0x12d0, "stores tlb_miss store_l1_miss"},
      {"lock-loads", "MEM_INST_RETIRED.LOCK_LOADS", 0x21d0, "loads locked load_no_level"},
      {"split-loads", "MEM_INST_RETIRED.SPLIT_LOADS", 0x41d0, "loads load_no_level"},
      {"split-stores", "MEM_INST_RETIRED.SPLIT_STORES", 0x42d0, "stores store_l1_miss"},
      {"all-loads", "MEM_INST_RETIRED.ALL_LOADS", 0x81d0, "loads load_no_level"},
      {"all-stores", "MEM_INST_RETIRED.ALL_STORES", 0x82d0, "stores store_l1_miss"},
      {"l1-hit", "MEM_LOAD_RETIRED.L1_HIT", 0x01d1, "loads load_l1_hit @l1"},
      {"l2-hit", "MEM_LOAD_UOPS_RETIRED.L2_HIT", 0x02d1, "loads load_l2_hit @l2"},
      {"l3-hit", "MEM_LOAD_RETIRED.L3_HIT", 0x04d1, "loads load_llc_hit @llc"},
      {"l1-miss", "MEM_LOAD_RETIRED.L1_MISS", 0x08d1, "loads load_miss"},
      {"l2-miss", "MEM_LOAD_RETIRED.L2_MISS", 0x10d1, "loads load_miss"},
      {"l3-miss", "MEM_LOAD_RETIRED.L3_MISS", 0x20d1, "loads load_miss"},
      {"lfb", "MEM_LOAD_RETIRED.FB_HIT", 0x40d1, "loads load_lfb_hit @lfb"},
      {"snp-miss", "MEM_LOAD_L3_HIT_RETIRED.XSNP_MISS", 0x01d2, "loads load_llc_hit @llc"},
      {"snp-hit", "MEM_LOAD_L3_HIT_RETIRED.XSNP_NO_FWD", 0x02d2, "loads load_llc_hit @llc"},
      {"snp-hitm", "MEM_LOAD_L3_HIT_RETIRED.XSNP_FWD", 0x04d2, "loads local_hitm @local_hitm"},
      {"snp-none", "MEM_LOAD_UOPS_L3_HIT_RETIRED.XSNP_NONE", 0x08d2, "loads load_llc_hit @llc"},
      {"local-dram", "MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM", 0x01d3,
       "loads load_local_dram load_exclusive @local_dram"},
      // clang-format on
  };
  Tree tree;
  tree.sapphire_rapids();
  for (const auto& [name, intel_name, config, counters] : cases) {
    for (const std::string& spec : Strings{name, intel_name, fmt::format("r{:x}:pp", config)}) {
      const Event event = only(tree, {.specs = {spec}});
      EXPECT_EQ(event.name, name);
      EXPECT_EQ(event.attr.config, config);
      EXPECT_FALSE(event.leader || (event.fields & LW_HAS_LATENCY));
      EXPECT_EQ((event.fields & LW_HAS_HITM) != 0, event.name == "snp-hitm");
      // What the driver gives: nothing but the operation, and for a store whether it hit L1.
      const uint64_t given = event.ops == kStore ? 0x1e05080184 : 0x1e05080022;
      EXPECT_EQ(spelled(lw_classify((given & ~event.implied_mask) | event.implied_bits, 1)),
                counters);
    }
  }
}

TEST(Intel, TakesDataAddressEventsFromSysfsBeforeTheModel) {
  expect_refusal(Tree().skylake(0x9e), {.specs = {"local-dram"}}, "no event local-dram");
  Tree tree;
  expect_refusal(tree.skylake(0x01), {.specs = {"lfb"}}, "no event lfb");
  tree.put("cpu/events/mem-load-hit-lfb", "event=0xd1,umask=0x140");
  EXPECT_EQ(events(tree.skylake(), {.specs = {"lfb"}}),
            Strings{"lfb 4:100000040d1:0:0 cpu/mem-load-hit-lfb/pp"});
}

TEST(Intel, ReadsEverySpelling) {
  Tree tree;
  tree.skylake();
  const std::pair<Request, const char*> cases[] = {
      {{.specs = {"ldlat-loads"}}, "mem-loads 4:1cd:1e:0 cpu/mem-loads,ldlat=30/pp"},
      {{.specs = {" MEM_Loads:U, mem-load:u,\r\n"}},
       "mem-loads 4:1cd:1e:0 cpu/mem-loads,ldlat=30/upp"},
      {{.ops = kStore, .specs = {"mem-ldst"}}, "mem-stores 4:82d0:0:0 cpu/mem-stores/pp"},
      {{.specs = {"mem-stores", "all-stores"}}, "mem-stores 4:82d0:0:0 cpu/mem-stores/pp"},
      {{.ops = kLoad, .ldlat = 150}, "mem-loads 4:1cd:96:0 cpu/mem-loads,ldlat=150/pp"},
      {{.ops = kLoad, .ldlat = 0}, "mem-loads 4:1cd:3:0 cpu/mem-loads,ldlat=3/pp"},
      {{.specs = {"cpu/mem-loads/P"}}, "mem-loads 4:1cd:3:0 cpu/mem-loads,ldlat=3/pp"},
      {{.specs = {"cpu/ldlat=64,mem-loads/ppp"}, .ldlat = 9},
       "mem-loads 4:1cd:40:0 cpu/mem-loads,ldlat=64/pp"},
      {{.specs = {"MEM_TRANS_RETIRED.LOAD_LATENCY_GT_128"}},
       "mem-loads 4:1cd:80:0 cpu/mem-loads,ldlat=128/pp"},
      {{.specs = {"CPU/Event=0xD3, umask=4/k"}}, "r04d3 4:4d3:0:0 cpu/event=0xd3,umask=0x4/kpp"},
      {{.specs = {"cpu/config=0x4d3,name=far/"}}, "far 4:4d3:0:0 cpu/config=0x4d3/pp"},
  };
  for (const auto& [request, expected] : cases) EXPECT_EQ(events(tree, request), Strings{expected});
  EXPECT_EQ(only(tree, {.specs = {"cpu/mem-stores,period=77/"}}).attr.sample_period, 77U);
  EXPECT_HAS(notes(tree, {.ops = kStore, .ldlat = 50}), "--ldlat has no effect");
  tree.put("/proc/sys/kernel/perf_event_max_sample_rate", "500");
  EXPECT_EQ(only(tree, {.ops = kLoad}).attr.sample_freq, 500U);
}

TEST(Intel, SaysWhatIsWrongWithARequest) {
  Tree tree;
  tree.skylake();
  const std::pair<const char*, const char*> specs[] = {
      {"", "names no event"},
      {"cycles", "not a memory event"},
      {"cpu/cpu-cycles/", "not an event of loads or of stores"},
      {"cpu/event=0xd0,umask=0x83/", "not an event of loads or of stores"},
      {"cpu/mem-loads", "closing '/'"},
      {"{mem-loads", "closing '}'"},
      {"mem-loads:G", "modifiers"},
      {"cpu/mem-loads,ldlat=x/", "needs a number"},
      {"cpu/mem-loads,ldlat=99999999999999999999/", "needs a number"},
      {"cpu/mem-loads,ldlat=65536/", "largest value is 65535"},
      {"cpu/mem-loads,lat=5/", "Its terms are cmask, event"},
      {"cpu/mem-loads,offcore_rsp=0x10000/", "too large"},
      {"cpu/mem-stores,offcore_rsp=0x10000/", "PEBS forbids"},
      {"cpu/event=0xd1,umask=1,inv/", "PEBS forbids"},
      {"ibs_op//", "does not name a memory PMU"},
      {"mem-loads,cpu/mem-loads,ldlat=99/", "two settings"},
      {"\x1b[2J", "\\x1b"},
  };
  for (const auto& [spec, part] : specs) expect_refusal(tree, {.specs = {spec}}, part);
  expect_refusal(tree, {.specs = {std::string(5000, '{')}}, "longer than");
  expect_refusal(tree, {.specs = Strings(49, "lfb")}, "more than 48");
  expect_refusal(tree, {.ops = kStore, .specs = {"lfb"}}, "only loads");
  expect_refusal(tree, {.specs = {"lfb:k"}, .kernel = false}, "neither user nor kernel");
  expect_refusal(tree, {.ldlat = 70000}, "too large");
  expect_refusal(tree, {.period = 0}, "period of 0");
}

TEST(Amd, UsesEachFilterThatTheDriverHas) {
  const struct {
    bool has_ldlat;
    bool has_ldst;
    Request request;
    const char* event;
    unsigned min_latency;
  } cases[] = {
      // clang-format off
      {false, false, {}, "mem-ldst 11:80000:0:0 ibs_op/cnt_ctl=1/"},
      {false, false, {.ops = kStore, .kernel = false}, "mem-store 11:80000:0:0 ibs_op/cnt_ctl=1/"},
      {false, false, {.ops = kLoad, .ldlat = 150}, "mem-load 11:80000:0:0 ibs_op/cnt_ctl=1/", 150},
      {false, false, {.specs = {"ldlat-loads,mem-store"}}, "mem-ldst 11:80000:0:0 ibs_op/cnt_ctl=1/"},
      {false, false, {.specs = {"ibs_op//"}}, "mem-ldst 11:0:0:0 ibs_op//"},
      {false, false, {.specs = {"ibs_op/cnt_ctl/pp"}}, "mem-ldst 11:80000:0:0 ibs_op/cnt_ctl/"},
      {true, false, {.ops = kLoad}, "mem-load 11:80000:0:0 ibs_op/cnt_ctl=1/"},
      {true, false, {.ops = kLoad, .ldlat = 150}, "mem-load 11:80000:96:0 ibs_op/cnt_ctl=1,ldlat=150/"},
      {true, false, {.ops = kLoad, .ldlat = 50}, "mem-load 11:80000:0:0 ibs_op/cnt_ctl=1/", 50},
      {true, false, {.ops = kLoad, .ldlat = 3000}, "mem-load 11:80000:0:0 ibs_op/cnt_ctl=1/", 3000},
      {true, false, {.ldlat = 150}, "mem-ldst 11:80000:0:0 ibs_op/cnt_ctl=1/", 150},
      {true, false, {.specs = {"ibs_op/ldlat=256/"}}, "mem-load 11:0:100:0 ibs_op/ldlat=256/"},
      {true, false, {.user = false}, "mem-ldst 11:80000:0:1 ibs_op/cnt_ctl=1,swfilt=1/k"},
      {false, true, {.ops = kLoad, .ldlat = 150}, "mem-load 11:80000:1000:1 ibs_op/cnt_ctl=1,swfilt=1,ldop=1/", 150},
      {false, true, {.ops = kStore}, "mem-store 11:80000:2000:1 ibs_op/cnt_ctl=1,swfilt=1,stop=1/"},
      {false, true, {.specs = {"ibs_op/stop/u"}}, "mem-store 11:0:2000:1 ibs_op/swfilt=1,stop=1/u"},
      {true, true, {.ops = kLoad, .ldlat = 150}, "mem-load 11:80000:1096:1 ibs_op/cnt_ctl=1,ldlat=150,swfilt=1,ldop=1/"},
      {true, true, {.ops = kStore, .ldlat = 150}, "mem-store 11:80000:2000:1 ibs_op/cnt_ctl=1,swfilt=1,stop=1/"},
      {true, true, {.ldlat = 150}, "mem-ldst 11:80000:3000:1 ibs_op/cnt_ctl=1,swfilt=1,ldop=1,stop=1/", 150},
      // clang-format on
  };
  for (const auto& [has_ldlat, has_ldst, request, expected, min_latency] : cases) {
    Tree tree;
    EXPECT_EQ(events(tree.zen(0x1a, 2, has_ldlat, has_ldst), request), Strings{expected});
    const Event event = only(tree, request);
    EXPECT_EQ(event.min_latency, min_latency) << expected;
    EXPECT_EQ(event.attr.exclude_kernel, event.encoding.ends_with('u')) << expected;
    EXPECT_EQ(event.attr.exclude_user, event.encoding.ends_with('k')) << expected;
    EXPECT_FALSE(event.attr.exclude_guest || event.attr.precise_ip) << expected;
  }
}

TEST(Amd, KeepsToTheDriversRules) {
  Tree tree;
  const Plan plan = planned(tree.zen(0x19, 0x11), {.specs = {"mem-ldst:u"}, .period = 100007});
  EXPECT_TRUE(plan.source == "ibs" && plan.needs_sample_flags && plan.user && !plan.kernel);
  EXPECT_EQ(plan.events.at(0).attr.sample_period, 100000U);
  EXPECT_HAS(plan.notes.at(0), "multiples of 16");
  EXPECT_EQ(only(tree, {.period = 1}).attr.sample_period, 144U);
  expect_refusal(tree, {.specs = {"snp-hitm"}}, "Intel");
  expect_refusal(tree, {.specs = {"ibs_op/ldop=1/"}}, "no event or term 'ldop'");
  expect_refusal(tree, {.specs = {"ibs_op/config=0x100/"}}, "no term for");
  expect_refusal(tree, {.specs = {"ibs_op//,ibs_op/cnt_ctl=1/"}}, "one event at a time");
  tree.zen(0x1a, 2, true, true);
  expect_refusal(tree, {.specs = {"ibs_op/ldlat=50/"}}, "from 128 to 2048");
  expect_refusal(tree, {.ops = kStore, .specs = {"ibs_op/ldlat=150/"}}, "only loads");
}

TEST(Amd, Zen3ReportsNoHitm) {
  const auto has_hitm = [](int family, int model) {
    return (only(Tree().zen(family, model), {}).fields & LW_HAS_HITM) != 0;
  };
  for (const int model : {0x01, 0x0f, 0x21, 0x44, 0x50}) EXPECT_FALSE(has_hitm(0x19, model));
  for (const int model : {0x11, 0x61, 0xa0}) EXPECT_TRUE(has_hitm(0x19, model));
  EXPECT_TRUE(has_hitm(0x17, 0x31));
  EXPECT_TRUE(has_hitm(0x1a, 0x02));
}

TEST(List, ShowsTheEventsOfThisVendor) {
  const auto count = [](const Tree& tree) {
    const auto listed = list(tree.roots(), {.frequency = 1}).value();
    const auto is_there = [](const Listed& event) { return event.plan.has_value(); };
    return fmt::format("{} of {}", std::ranges::count_if(listed, is_there), listed.size());
  };
  EXPECT_EQ(count(Tree()), kIsX86 ? "0 of 24" : "0 of 3");
  EXPECT_EQ(count(Tree().skylake()), "21 of 21");
  EXPECT_EQ(count(Tree().skylake(0x9e)), "20 of 21");
  EXPECT_EQ(count(Tree().zen(0x19, 1)), "3 of 3");
}

// Whatever is typed gives a usage error or a sound plan, whose encodings give the same plan again.
TEST(Plan, HoldsForRandomSpecs) {
  const Strings heads = {"cpu", "cpu_core", "cpu_atom", "ibs_op"};
  const Strings terms = {"mem-loads", "mem-stores", "event=0xd1",  "umask=8",
                         "ldlat=200", "ldlat=1",    "ldop",        "stop=1",
                         "swfilt=0",  "cnt_ctl",    "config1=300", "name=x"};
  const Strings noise = {",", "/", ":", "{", "}", "=", "u", "k", "P", " ", "\xff"};
  Tree trees[4];
  trees[0].sapphire_rapids();
  trees[1].alder_lake();
  trees[2].zen(0x19, 1);
  trees[3].zen(0x1a, 2, true, true);
  std::mt19937 random(3);
  const auto pick = [&](const auto& from) -> auto& { return from[random() % std::size(from)]; };
  int accepted = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string spec = fmt::format("{}/{},{}/", pick(heads), pick(terms), pick(terms));
    if (random() % 3 == 0) spec = fmt::format("{},{}", pick(kinds()).name, pick(kinds()).name);
    if (random() % 3 == 0) spec.insert(random() % (spec.size() + 1), pick(noise));
    SCOPED_TRACE(spec);
    const Tree& tree = pick(trees);
    const Result<Plan> plan = try_plan(tree, {.specs = {spec}});
    if (!plan) {
      EXPECT_TRUE(plan.error().usage);
      continue;
    }
    ++accepted;
    std::set<std::pair<uint32_t, uint64_t>> seen;
    for (const Event& event : plan->events) {
      EXPECT_TRUE(seen.emplace(event.attr.type, event.attr.config).second);
      const Event again = only(tree, {.ops = event.ops, .specs = {event.encoding}});
      EXPECT_EQ(again.encoding, event.encoding);
      EXPECT_TRUE(again.attr.config == event.attr.config &&
                  again.attr.config1 == event.attr.config1);
      EXPECT_TRUE(again.fields == event.fields && again.implied_bits == event.implied_bits);
    }
  }
  EXPECT_GT(accepted, 150);
}

TEST(Arm, HasOneEventForEachDesignOfCore) {
  Tree tree;
  for (const std::string pmu : {"arm_spe_0", "arm_spe_1"}) {
    tree.put(pmu + "/type", std::string("1") + pmu.back()).put(pmu + "/caps/min_interval", "1024");
    tree.put(pmu + "/format/ts_enable", "config:0").put(pmu + "/format/jitter", "config:16");
    tree.put(pmu + "/format/load_filter", "config:33")
        .put(pmu + "/format/store_filter", "config:34");
  }
  tree.put("arm_spe_0/cpumask", "0-3").put("arm_spe_1/cpumask", "4-5");
  tree.put("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "0x00000000413fd0c1");
  const Plan plan = planned(tree, {.ops = kLoad, .period = 300});
  ASSERT_EQ(plan.events.size(), 2U);
  EXPECT_EQ(plan.events[1].cpus, (CpuList{4, 5}));
  EXPECT_EQ(plan.events[0].attr.config, 0x200010001U);
  EXPECT_EQ(plan.events[0].attr.sample_period, 1024U);
  EXPECT_TRUE(plan.events[0].fields & LW_HAS_PEER && !(plan.events[1].fields & LW_HAS_PEER));
  EXPECT_HAS(notes(tree, {}), "not known for this core");
}

}  // namespace
}  // namespace lw::pmu
