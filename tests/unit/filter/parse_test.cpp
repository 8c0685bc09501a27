#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reference.h"

namespace lw::filter {
namespace {

using testing::HasSubstr;

std::string refusal(const std::string& text, const Origin& origin = reference::full_origin()) {
  const Result<Expression> parsed = parse(text);
  const Result<Compiled> compiled = parsed ? compile(*parsed, origin) : parsed.error();
  if (compiled) return "";
  EXPECT_TRUE(compiled.error().usage) << text;
  return compiled.error().text();
}

bool keeps(const std::string& text, uint64_t data_src) {
  std::array<__u64, LW_FACTS> facts{};
  const lw_sample sample{.data_src = data_src};
  const lw_task task{};
  lw_set_facts(facts.data(), &sample, &task);
  return compile(parse(text).value(), reference::full_origin()).value().keeps(facts.data());
}

std::string repeated(const std::string& part, size_t count, const char* between = "") {
  return fmt::format("{}", fmt::join(std::vector(count, part), between));
}

std::vector<std::string> words(const char* text) {
  return absl::StrSplit(text, ' ');
}

TEST(Parse, TakesTheExamplesOfPerfsManual) {
  for (const char* example : {"period > 1000, cpu == 1", "mem_op == load",
                              "mem_op == load || mem_op == store, mem_lvl > l1"}) {
    EXPECT_EQ(refusal(example), "");
  }
}

TEST(Parse, TakesEveryTermOperatorAndValueOfPerf) {
  for (const std::string& term :
       words("ip id tid pid cpu time addr period txn weight phys_addr code_pgsz data_pgsz weight1 "
             "weight2 weight3 ins_lat retire_lat p_stage_cyc mem_op mem_lvl mem_lvlnum mem_snoop "
             "mem_remote mem_lock mem_dtlb mem_blk mem_hops uid gid cgroup")) {
    for (const std::string& sign : words("== != > >= < <= &")) {
      EXPECT_TRUE(parse(fmt::format("{0} {1} 10,{0}{1}0xFf", term, sign))) << term << sign;
    }
  }
  for (const auto& [term, values] :
       {std::pair("mem_op", "na load store pfetch exec"),
        {"mem_lvl", "l1 l2 l3 l4 cxl io any_cache lfb ram pmem"},
        {"mem_snoop", "na none hit miss hitm fwd peer"},
        {"mem_remote", "remote"},
        {"mem_locked", "na locked"},
        {"mem_dtlb", "na l1_hit l1_miss l2_hit l2_miss any_hit any_miss walk os fault"},
        {"mem_blk", "na by_data by_addr"},
        {"mem_hops", "hops0 hops1 hops2 hops3"},
        {"cgroup", "/a"}}) {
    for (const std::string& value : words(values)) {
      EXPECT_EQ(refusal(fmt::format("{} == {}", term, value)), "");
    }
  }
}

TEST(Parse, MeansWhatPerfIntendsWherePerfErrs) {
  constexpr uint64_t kIntelL1 = 0x10268100142;
  constexpr uint64_t kIntelForward = 0x17668000042;
  constexpr uint64_t kOldMaskL2 = 0x68100442;
  constexpr uint64_t kFillBuffer = 0x1868100242;
  constexpr uint64_t kStoreThatMissed = 0x5080184;
  EXPECT_FALSE(keeps("mem_lvl == na", kIntelL1));
  EXPECT_FALSE(keeps("mem_snoop == peer", kIntelL1));
  EXPECT_TRUE(keeps("mem_snoop == fwd", kIntelForward));
  EXPECT_TRUE(keeps("mem_dtlb == l1_hit", kIntelL1));
  EXPECT_TRUE(keeps("mem_lvl == l2", kOldMaskL2));
  EXPECT_TRUE(keeps("mem_lvl > l1, mem_lvl < l2", kFillBuffer));
  EXPECT_TRUE(keeps("mem_lvl > l1, mem_lvl != l1", kStoreThatMissed));
}

TEST(Parse, PointsAtTheSpotAndSuggests) {
  for (const auto& [text, said] :
       {std::pair(
            "mem_op == load, wieght > 100",
            "column 17, at `wieght > 100`: there is no term \"wieght\". Did you mean weight?"),
        {"latency > 3", "Did you mean weight?"},
        {"mem_op == laod",
         "column 11, at `laod`: mem_op has no value \"laod\". Did you mean load?"},
        {"mem_lvl == DRAM", "Did you mean ram?"},
        {"mem_op == l1", "Use one of na, load, store"},
        {"cpu = 1", "column 5, at `= 1`: expected an operator after cpu. Did you mean ==?"},
        {"cpu == 1 and pid == 2", "column 10, at `and pid == 2`: expected the end"},
        {"cpu == 1,", "column 10, at the end: expected a term"},
        {"", "column 1, at the end: expected a term"},
        {"(cpu == 1", "expected )"},
        {"cpu == 1)", "closes nothing"},
        {"cpu == -1", "takes a number"},
        {"cpu == 0x", "expected a whole number"},
        {"addr > 18446744073709551616", "over 64 bits"},
        {"addr in (5..5)", "range is empty"},
        {"addr in (0xffffffffffffffff+2)", "passes 64 bits"},
        {"comm == 'x", "never closed"},
        {"comm > x", "has no order"},
        {"cgroup < /a", "has no order"},
        {"cgroup == /c", "there is no cgroup '/c'"}}) {
    EXPECT_THAT(refusal(text), HasSubstr(said)) << text;
  }
}

TEST(Parse, RefusesWhatTheSourceLacks) {
  const Origin timer{.name = "the timer", .fields = LW_HAS_LOCK};
  const Origin zen3{.name = "ibs", .fields = LW_HAS_LEVEL | LW_HAS_LATENCY};
  EXPECT_EQ(refusal("mem_op == store, mem_lock == locked, comm == x", timer), "");
  EXPECT_THAT(refusal("cpu == 0 || !(weight > 9)", timer),
              HasSubstr("column 15, at `weight > 9)`: the timer reports no latency"));
  EXPECT_THAT(refusal("mem_lvl > l1", timer), HasSubstr("no memory levels"));
  EXPECT_EQ(refusal("mem_snoop == hit", zen3), "");
  EXPECT_THAT(refusal("mem_snoop in (hit, hitm)", zen3), HasSubstr("no HITM"));
  EXPECT_THAT(refusal("phys_addr > 0", zen3), HasSubstr("ibs has no phys_addr"));
}

TEST(Parse, DecidesPodsByTheirNames) {
  const auto keeps_pod = [](const std::string& text, const char* space, const char* pod) {
    const Compiled compiled = compile(parse(text).value(), {}).value();
    const std::array<__u64, LW_FACTS> values{};
    return compiled.keeps(values.data(), compiled.first_case(space, pod));
  };
  EXPECT_TRUE(keeps_pod("pod == shop/cart-0", "shop", "cart-0"));
  EXPECT_FALSE(keeps_pod("pod == shop/cart-0", "test", "cart-0"));
  EXPECT_TRUE(keeps_pod("pod == cart-*, pod != cart-1*", "shop", "cart-0"));
  EXPECT_FALSE(keeps_pod("pod == cart-*, pod != cart-1*", "shop", "cart-12"));
  EXPECT_TRUE(keeps_pod("namespace in (a, shop) || pod == x", "shop", "cart-0"));
  EXPECT_FALSE(keeps_pod("namespace == *", "", ""));
  EXPECT_TRUE(keeps_pod("namespace != kube-system", "", ""));
}

TEST(Parse, HasLimits) {
  const auto nested = [](size_t depth) {
    return repeated("(", depth) + "cpu == 1" + repeated(")", depth);
  };
  EXPECT_EQ(refusal(repeated("comm == worker-12345678", 64, "||")), "");
  EXPECT_THAT(refusal(repeated("cpu == 1", 65, ",")), HasSubstr("more than 64 comparisons"));
  EXPECT_THAT(refusal("cpu in (" + repeated("1", 65, ",") + ")"), HasSubstr("more than 64"));
  EXPECT_EQ(refusal(nested(32)), "");
  EXPECT_THAT(refusal(nested(33)),
              HasSubstr("column 33, at `(cpu == 1)))))))))))...`: it nests more than 32 deep"));
  EXPECT_THAT(refusal(repeated("!", 8000)), HasSubstr("column 33,"));
  EXPECT_THAT(refusal(std::string(1 << 20, '(')), HasSubstr("longer than 8192 bytes"));
  EXPECT_THAT(refusal("symbol == a && cpu == 1 || symbol == b && cpu == 2 || "
                      "symbol == c && cpu == 3 || symbol == d && cpu == 4"),
              HasSubstr("more than 3 different conditions"));
}

}  // namespace
}  // namespace lw::filter
