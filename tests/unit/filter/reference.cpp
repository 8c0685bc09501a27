#include "reference.h"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>

namespace lw::filter::reference {
namespace {

using S = const Subject&;
using Value = uint64_t (*)(S);
using Relation = bool (*)(uint64_t, uint64_t);

perf_mem_data_src src(S s) {
  return {.val = s.sample.data_src};
}

const std::pair<const char*, Value> kNumbers[] = {
    {"ip", [](S s) -> uint64_t { return s.sample.ip; }},
    {"addr", [](S s) -> uint64_t { return s.sample.addr; }},
    {"pid", [](S s) -> uint64_t { return s.sample.pid; }},
    {"tid", [](S s) -> uint64_t { return s.sample.tid; }},
    {"cpu", [](S s) -> uint64_t { return s.sample.cpu; }},
    {"time", [](S s) -> uint64_t { return s.sample.time; }},
    {"period", [](S s) -> uint64_t { return s.sample.period; }},
    {"weight", [](S s) -> uint64_t { return s.sample.latency; }},
    {"weight1", [](S s) -> uint64_t { return s.sample.latency; }},
    {"uid", [](S s) -> uint64_t { return s.uid; }},
    {"gid", [](S s) -> uint64_t { return s.gid; }},
    {"mem_op", [](S s) -> uint64_t { return src(s).mem_op; }},
    {"mem_dtlb", [](S s) -> uint64_t { return src(s).mem_dtlb; }},
    {"mem_hops", [](S s) -> uint64_t { return src(s).mem_hops; }},
    {"mem_remote", [](S s) -> uint64_t { return s.remote; }}};

const std::pair<const char*, Relation> kRelations[] = {
    {"==", [](uint64_t a, uint64_t b) { return a == b; }},
    {"!=", [](uint64_t a, uint64_t b) { return a != b; }},
    {"<", [](uint64_t a, uint64_t b) { return a < b; }},
    {"<=", [](uint64_t a, uint64_t b) { return a <= b; }},
    {">", [](uint64_t a, uint64_t b) { return a > b; }},
    {">=", [](uint64_t a, uint64_t b) { return a >= b; }},
    {"&", [](uint64_t a, uint64_t b) { return (a & b) != 0; }}};

#define HAS(field, bits) [](S s) { return (src(s).field & (bits)) == (bits); }
const std::tuple<const char*, const char*, bool (*)(S)> kConstants[] = {
    {"mem_op", "na", HAS(mem_op, PERF_MEM_OP_NA)},
    {"mem_op", "load", HAS(mem_op, PERF_MEM_OP_LOAD)},
    {"mem_op", "store", HAS(mem_op, PERF_MEM_OP_STORE)},
    {"mem_op", "pfetch", HAS(mem_op, PERF_MEM_OP_PFETCH)},
    {"mem_op", "exec", HAS(mem_op, PERF_MEM_OP_EXEC)},
    {"mem_snoop", "na", HAS(mem_snoop, PERF_MEM_SNOOP_NA)},
    {"mem_snoop", "none", HAS(mem_snoop, PERF_MEM_SNOOP_NONE)},
    {"mem_snoop", "hit", HAS(mem_snoop, PERF_MEM_SNOOP_HIT)},
    {"mem_snoop", "miss", HAS(mem_snoop, PERF_MEM_SNOOP_MISS)},
    {"mem_snoop", "hitm", HAS(mem_snoop, PERF_MEM_SNOOP_HITM)},
    {"mem_snoop", "fwd", HAS(mem_snoopx, PERF_MEM_SNOOPX_FWD)},
    {"mem_snoop", "peer", HAS(mem_snoopx, PERF_MEM_SNOOPX_PEER)},
    {"mem_lock", "locked", HAS(mem_lock, PERF_MEM_LOCK_LOCKED)},
    {"mem_locked", "na", HAS(mem_lock, PERF_MEM_LOCK_NA)},
    {"mem_dtlb", "l1_hit", HAS(mem_dtlb, PERF_MEM_TLB_L1 | PERF_MEM_TLB_HIT)},
    {"mem_dtlb", "l2_hit", HAS(mem_dtlb, PERF_MEM_TLB_L2 | PERF_MEM_TLB_HIT)},
    {"mem_dtlb", "l2_miss", HAS(mem_dtlb, PERF_MEM_TLB_L2 | PERF_MEM_TLB_MISS)},
    {"mem_dtlb", "l1_miss",
     [](S s) {
       const unsigned tlb = src(s).mem_dtlb;
       return tlb & PERF_MEM_TLB_MISS || (tlb & PERF_MEM_TLB_L2 && !(tlb & PERF_MEM_TLB_L1));
     }},
    {"mem_dtlb", "any_hit", HAS(mem_dtlb, PERF_MEM_TLB_HIT)},
    {"mem_dtlb", "any_miss", HAS(mem_dtlb, PERF_MEM_TLB_MISS)},
    {"mem_dtlb", "walk", HAS(mem_dtlb, PERF_MEM_TLB_WK)},
    {"mem_dtlb", "fault", HAS(mem_dtlb, PERF_MEM_TLB_OS)},
    {"mem_blk", "by_data", HAS(mem_blk, PERF_MEM_BLK_DATA)},
    {"mem_blk", "by_addr", HAS(mem_blk, PERF_MEM_BLK_ADDR)},
    {"mem_hops", "hops0", [](S s) { return src(s).mem_hops == PERF_MEM_HOPS_0; }},
    {"mem_hops", "hops3", [](S s) { return src(s).mem_hops == PERF_MEM_HOPS_3; }},
    {"mem_remote", "remote", [](S s) { return s.remote; }},
    {"mem_lvl", "na", [](S s) { return s.level.empty(); }}};
#undef HAS

// From the core outward, each with its bit of the old mask, if any, and its number. Filters have
// no name for those in brackets.
struct Level {
  std::string_view name;
  unsigned mask;
  unsigned number;
};
constexpr Level kLevels[] = {{"l1", PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1},
                             {"lfb", PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB},
                             {"l2", PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2},
                             {"[l2 buffer]", 0, 5},
                             {"l3", PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3},
                             {"l4", 0, PERF_MEM_LVLNUM_L4},
                             {"any_cache", 0, PERF_MEM_LVLNUM_ANY_CACHE},
                             {"[memory-side cache]", 0, 6},
                             {"ram", PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM},
                             {"cxl", 0, PERF_MEM_LVLNUM_CXL},
                             {"pmem", 0, PERF_MEM_LVLNUM_PMEM},
                             {"io", PERF_MEM_LVL_IO, PERF_MEM_LVLNUM_IO},
                             {"[uncached]", PERF_MEM_LVL_UNC, 8}};

constexpr std::array kComms = {"w",  "worker", "worker-1", "worker-12345678", "worker-12345679",
                               "a b"};
constexpr std::array kSymbols = {"hits", "ns::misses"};

}  // namespace

lw_task Subject::task() const {
  lw_task task{.owner = uint64_t{gid} << 32 | uid};
  comm.copy(reinterpret_cast<char*>(task.comm), comm.size());
  return task;
}

Origin full_origin() {
  return {.name = "the test", .fields = ~0U, .cgroup_ids = [](const std::string& path) {
            using Ids = std::vector<uint64_t>;
            return path == "/a" ? Ids{1} : path == "/b" ? Ids{2, 3} : Ids{};
          }};
}

// Few enough values that they often meet, and each at an edge of 16, 32 or 64 bits.
uint64_t Generator::number() {
  constexpr uint64_t kEdges[] = {0, 2, 4, 100, 1 << 16, 1ULL << 31, 1ULL << 32, 1ULL << 63};
  return one_of(kEdges) + below(3) - 1;
}

Subject Generator::subject() {
  Subject s{.sample = {number(), number(), number(), 0, number(), below(5), uint32_t(number()),
                       uint32_t(number()), uint32_t(number()), uint16_t(number())},
            .uid = uint32_t(number()),
            .gid = uint32_t(number()),
            .comm = one_of(kComms),
            .symbol = below(3) ? one_of(kSymbols) : ""};
  perf_mem_data_src word{.val = random_()};
  word.mem_lvl = PERF_MEM_LVL_NA;
  word.mem_lvl_num = below(2) ? PERF_MEM_LVLNUM_NA : 0;
  if (below(8)) {
    const Level& level = one_of(kLevels);
    s.level = level.name;
    s.missed = !below(4);
    // Drivers set the old mask, the number, or both.
    const bool masked = level.mask && below(3);
    word.mem_lvl = (s.missed ? PERF_MEM_LVL_MISS : PERF_MEM_LVL_HIT) | (masked ? level.mask : 0);
    if (!masked || below(2)) word.mem_lvl_num = level.number;
  }
  const bool neighbour = (s.level == "l2" || s.level == "l3") && word.mem_hops == PERF_MEM_HOPS_0;
  s.remote = word.mem_remote && !neighbour;
  s.sample.data_src = word.val;
  return s;
}

std::string Generator::spelled(uint64_t value) {
  return below(2) ? std::to_string(value) : in_any_case(fmt::format("{:#x}", value));
}

std::string Generator::in_any_case(std::string word) {
  for (char& c : word) c = below(4) ? c : char(std::toupper(c));
  return word;
}

Formula Generator::of_number(size_t comparisons) {
  const auto [term, value] = one_of(kNumbers);
  if (comparisons == 1 && below(4)) {
    const auto [sign, relation] = one_of(kRelations);
    const uint64_t other = number();
    return {in_any_case(term) + (below(2) ? " " : "") + sign + spelled(other),
            [value = value, relation = relation, other](S s) { return relation(value(s), other); }};
  }
  std::vector<std::string> items;
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  while (items.size() < comparisons) {
    auto [low, high] = std::minmax({number(), number()});
    const size_t form = below(high == UINT64_MAX ? 2 : 4);
    if (form == 0) high = low;
    const std::string ends[] = {"", "-" + spelled(high), ".." + spelled(high + 1),
                                "+" + spelled(high - low + 1)};
    items.push_back(spelled(low) + ends[form]);
    ranges.emplace_back(low, high);
  }
  return {fmt::format("{} {} ({})", term, in_any_case("in"), fmt::join(items, ", ")),
          [value = value, ranges](S s) {
            return std::ranges::any_of(ranges, [&](auto range) {
              return range.first <= value(s) && value(s) <= range.second;
            });
          }};
}

Formula Generator::of_constant() {
  const auto [term, constant, holds] = one_of(kConstants);
  const bool equal = below(2);
  return {in_any_case(fmt::format("{} {} {}", term, equal ? "==" : "!=", constant)),
          [holds = holds, equal](S s) { return holds(s) == equal; }};
}

Formula Generator::of_level() {
  const Level* named = &one_of(kLevels);
  while (named->name[0] == '[') named = &one_of(kLevels);
  const auto [spelling, relation] = kRelations[below(6)];
  const std::string sign = spelling;
  const uint64_t wanted = named - kLevels;
  return {in_any_case(fmt::format("mem_lvl {} {}", sign, named->name)),
          [=, relation = relation](S s) {
            const uint64_t rank = std::ranges::find(kLevels, s.level, &Level::name) - kLevels;
            if (s.level.empty()) return sign == "!=";
            if (!s.missed) return relation(rank, wanted);
            // All that a miss tells is that the level was a later one.
            return sign == "!=" || (sign[0] == '>' && relation(rank + 1, wanted));
          }};
}

Formula Generator::of_name() {
  const std::string comm = one_of(kComms);
  const std::string symbol = one_of(kSymbols);
  const std::string start = comm.substr(0, below(comm.size() + 1));
  const Formula forms[] = {
      {"comm == '" + comm + "'", [=](S s) { return s.comm == comm; }},
      {"COMM != \"" + start + "*\"", [=](S s) { return !s.comm.starts_with(start); }},
      {"comm == worker-12345678-cut", [](S s) { return s.comm == "worker-12345678"; }},
      {"symbol == " + symbol, [=](S s) { return s.symbol == symbol; }},
      {"symbol != " + symbol, [=](S s) { return s.symbol != symbol; }},
      {"cgroup == /a", [](S s) { return s.sample.cgroup == 1; }},
      {"cgroup != /b", [](S s) { return s.sample.cgroup != 2 && s.sample.cgroup != 3; }}};
  return one_of(forms);
}

Formula Generator::formula(size_t comparisons) {
  const auto within = [&](const Formula& part, int tightness) {
    return part.tightness < tightness || !below(8) ? "(" + part.text + ")" : part.text;
  };
  Formula made;
  if (comparisons == 1) {
    const size_t kind = below(4);
    made = kind == 0   ? of_number(1)
           : kind == 1 ? of_constant()
           : kind == 2 ? of_level()
                       : of_name();
  } else if (!below(6)) {
    made = of_number(comparisons);
  } else {
    constexpr std::array kJoiners = {", ", " || ", " && "};
    const int tightness = below(2) ? 1 : 2 * int(below(2));
    const size_t first = 1 + below(comparisons - 1);
    const Formula a = formula(first);
    const Formula b = formula(comparisons - first);
    made = {within(a, tightness) + kJoiners[tightness] + within(b, tightness),
            [a = a.holds, b = b.holds, tightness](S s) {
              return tightness == 1 ? a(s) || b(s) : a(s) && b(s);
            },
            tightness};
  }
  if (below(5)) return made;
  return {"!" + within(made, 3), [holds = made.holds](S s) { return !holds(s); }};
}

}  // namespace lw::filter::reference
