#include <bpf/bpf.h>
#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include <bit>
#include <memory>
#include <random>
#include <vector>

#include "classify.skel.h"
#include "words.h"

namespace lw::pmu {
namespace {

struct Case {
  uint64_t word;
  const char* counters;
};

// Values from real Intel, AMD and Arm processors. The first 34 are from recordings in public
// projects, among them appelmar/RcppThread (MIT) and google/perf_data_converter (BSD-3-Clause); the
// others were quoted in public mails and issues. The counters follow perf's reading of each.
const Case kSeen[] = {
    {0x5080144, "stores store_l1_hit @l1"},
    {0x5080184, "stores store_l1_miss"},
    {0x68100142, "loads load_l1_hit @l1"},
    {0x68100242, "loads load_lfb_hit @lfb"},
    {0x68100442, "loads load_l2_hit @l2"},
    {0x6a100142, "loads locked load_l1_hit @l1"},
    {0x252100142, "loads locked tlb_miss load_l1_hit @l1"},
    {0x268100142, "loads load_l1_hit @l1"},
    {0x26a100142, "loads locked load_l1_hit @l1"},
    {0x668100842, "loads load_llc_hit @llc"},
    {0x668200842, "loads load_llc_hit @llc"},
    {0x1868100242, "loads load_lfb_hit @lfb"},
    {0x1a68201042, "loads load_local_dram load_shared @local_dram"},
    {0x1e05080144, "stores store_l1_hit @l1"},
    {0x1e05080184, "stores store_l1_miss"},
    {0x10250100142, "loads tlb_miss load_l1_hit @l1"},
    {0x10268100142, "loads load_l1_hit @l1"},
    {0x1026a100142, "loads locked load_l1_hit @l1"},
    {0x10450100442, "loads tlb_miss load_l2_hit @l2"},
    {0x10468100442, "loads load_l2_hit @l2"},
    {0x10650100842, "loads tlb_miss load_llc_hit @llc"},
    {0x10650400842, "loads tlb_miss load_llc_hit @llc"},
    {0x10668080082, "loads load_miss"},
    {0x10668100842, "loads load_llc_hit @llc"},
    {0x10668200842, "loads load_llc_hit @llc"},
    {0x10668400842, "loads load_llc_hit @llc"},
    {0x10668800842, "loads local_hitm @local_hitm"},
    {0x1066a200842, "loads locked load_llc_hit @llc"},
    {0x1066a400842, "loads locked load_llc_hit @llc"},
    {0x1066a800842, "loads locked local_hitm @local_hitm"},
    {0x11868100242, "loads load_lfb_hit @lfb"},
    {0x11a50201042, "loads tlb_miss load_local_dram load_shared @local_dram"},
    {0x11a68201042, "loads load_local_dram load_shared @local_dram"},
    {0x11e68140042, "loads load_uncached @uncached"},
    {0x229080142, "loads load_l1_hit @l1"},
    {0x229080144, "stores store_l1_hit @l1"},
    {0x1e05080021, "unparsable"},
    {0x629800842, "loads local_hitm @local_hitm"},
    {0x1a49081042, "loads load_local_dram load_exclusive @local_dram"},
    {0x1e29080024, "stores store_no_level"},
    {0x1a29081042, "loads load_local_dram load_exclusive @local_dram"},
    {0x8688000842, "loads load_llc_hit local_peer @llc"},
    {0x288100144, "stores store_l1_hit @l1"},
    {0x88000182, "loads load_miss"},
    {0x40268100142, "loads blocked_address load_l1_hit @l1"},
};

// Built from the kernel's header, apart from the decoder's own constants.
#define LVL(name) PERF_MEM_S(LVL, name)
#define NUM(name) PERF_MEM_S(LVLNUM, name)
#define SNOOP(name) PERF_MEM_S(SNOOP, name)
constexpr uint64_t number(uint64_t value) {
  return value << PERF_MEM_LVLNUM_SHIFT;
}
constexpr uint64_t kLoadBit = PERF_MEM_S(OP, LOAD);
constexpr uint64_t kStoreBit = PERF_MEM_S(OP, STORE);
constexpr uint64_t kHit = LVL(HIT);
constexpr uint64_t kRemote = PERF_MEM_S(REMOTE, REMOTE);
constexpr uint64_t kForward = PERF_MEM_S(SNOOPX, FWD);
constexpr uint64_t kPeer = PERF_MEM_S(SNOOPX, PEER);
constexpr uint64_t kSameNode = PERF_MEM_S(HOPS, 0);
constexpr uint64_t kOtherNode = kRemote | PERF_MEM_S(HOPS, 1);
constexpr uint64_t kL3 = kHit | LVL(L3) | NUM(L3);

// Where the data was, and what that makes of a load and of a store.
struct Source {
  uint64_t bits;
  const char* load;
  const char* store = "store_l1_miss";
};

const Source kSources[] = {
    // clang-format off
    // Intel, every generation
    {LVL(MISS) | NUM(L3) | SNOOP(NA), "load_miss"},
    {kHit | LVL(L1) | NUM(L1) | SNOOP(NONE), "load_l1_hit @l1", "store_l1_hit"},
    {kHit | LVL(LFB) | NUM(LFB) | SNOOP(NONE), "load_lfb_hit @lfb"},
    {kHit | LVL(L2) | NUM(L2) | SNOOP(NONE), "load_l2_hit @l2"},
    {kL3 | SNOOP(NONE), "load_llc_hit @llc"},
    {kL3 | SNOOP(MISS), "load_llc_hit @llc"},
    {kL3 | SNOOP(HIT), "load_llc_hit @llc"},
    {kL3 | SNOOP(HITM), "local_hitm @local_hitm"},
    {kHit | LVL(LOC_RAM) | NUM(RAM) | SNOOP(HIT), "load_local_dram load_shared @local_dram"},
    {kHit | LVL(IO) | NUM(NA) | SNOOP(NONE), "load_io @io", "store_uncached"},
    {kHit | LVL(UNC) | NUM(NA) | SNOOP(NONE), "load_uncached @uncached", "store_uncached"},
    // Up to Broadwell
    {kHit | LVL(REM_CCE1) | kRemote | NUM(L3) | SNOOP(HIT), "load_remote_hit @remote_cache"},
    {kHit | LVL(REM_CCE1) | kRemote | NUM(L3) | SNOOP(HITM), "remote_hitm @remote_hitm"},
    {kHit | LVL(REM_RAM1) | kRemote | NUM(L3) | SNOOP(HIT), "load_remote_dram load_shared @remote_dram"},
    {kHit | LVL(LOC_RAM) | NUM(RAM) | SNOOP(NONE) | SNOOP(MISS), "load_local_dram load_exclusive @local_dram"},
    {kHit | LVL(REM_RAM1) | kRemote | NUM(RAM) | SNOOP(NONE) | SNOOP(MISS), "load_remote_dram load_exclusive @remote_dram"},
    // From Skylake on
    {kHit | NUM(PMEM) | SNOOP(HIT), "load_pmem @pmem"},
    {kHit | NUM(PMEM) | kRemote | SNOOP(HIT), "load_pmem @pmem"},
    {kHit | NUM(L4) | SNOOP(HIT), "load_llc_hit @llc"},
    {kHit | NUM(L4) | kRemote | SNOOP(HIT), "load_remote_hit @remote_cache"},
    {kHit | NUM(RAM) | kRemote | SNOOP(NONE), "load_remote_dram load_exclusive @remote_dram"},
    {kHit | NUM(ANY_CACHE) | kRemote | kForward, "load_remote_hit @remote_cache"},
    {kHit | NUM(ANY_CACHE) | kRemote | SNOOP(HITM), "remote_hitm @remote_hitm"},
    // Gracemont and Crestmont
    {kL3 | kForward, "load_llc_hit @llc"},
    {kHit | LVL(LOC_RAM) | NUM(RAM) | SNOOP(NONE), "load_local_dram load_exclusive @local_dram"},
    {kHit | NUM(RAM) | kRemote | kForward, "load_remote_dram load_exclusive @remote_dram"},
    {kHit | NUM(RAM) | kRemote | SNOOP(HITM), "remote_hitm @remote_hitm"},
    // Lion Cove: L2's miss buffer, the memory-side cache, another cluster, a reserved code
    {kHit | number(5) | SNOOP(NONE), "load_lfb_hit @lfb"},
    {kHit | number(6) | SNOOP(NONE), "load_llc_hit @llc"},
    {LVL(MISS) | LVL(L3) | NUM(L3) | SNOOP(HITM), "local_hitm @local_hitm"},
    {NUM(NA) | SNOOP(NA), "load_no_level", "store_no_level"},
    // Panther Cove: L0, and a modified line in a shared L2
    {kHit | number(7) | SNOOP(NONE), "load_l1_hit @l1", "store_l1_hit"},
    {kHit | LVL(L2) | NUM(L2) | SNOOP(HITM), "local_hitm @local_hitm"},
    // Intel's stores up to Ice Lake, and its data-address loads
    {kHit | LVL(L1) | NUM(NA) | SNOOP(NA), "load_l1_hit @l1", "store_l1_hit"},
    {LVL(MISS) | LVL(L1) | NUM(NA) | SNOOP(NA), "load_miss"},
    {LVL(MISS) | LVL(L1) | SNOOP(NA), "load_miss"},
    {LVL(NA) | NUM(NA) | SNOOP(NA), "load_no_level", "store_no_level"},
    // IBS, every generation
    {kHit | LVL(L1) | NUM(L1) | SNOOP(NA), "load_l1_hit @l1", "store_l1_hit"},
    {kHit | LVL(L2) | NUM(L2) | SNOOP(NA), "load_l2_hit @l2"},
    {kHit | LVL(LFB) | NUM(LFB) | SNOOP(NA), "load_lfb_hit @lfb"},
    {kHit | LVL(UNC) | number(8) | SNOOP(NA), "load_uncached @uncached", "store_uncached"},
    {kHit | LVL(UNC) | number(8) | SNOOP(HITM), "load_uncached @uncached", "store_uncached"},
    {kHit | LVL(IO) | NUM(IO) | SNOOP(NA), "load_io @io", "store_uncached"},
    {kHit | LVL(LOC_RAM) | NUM(RAM) | SNOOP(NA), "load_local_dram load_exclusive @local_dram"},
    {kHit | LVL(REM_RAM1) | NUM(RAM) | kOtherNode | SNOOP(NA), "load_remote_dram load_exclusive @remote_dram"},
    {kHit | LVL(REM_CCE2) | NUM(ANY_CACHE) | kOtherNode | SNOOP(NA), "load_remote_hit @remote_cache"},
    // Before Zen 4
    {kHit | LVL(L3) | LVL(REM_CCE1) | NUM(ANY_CACHE) | kSameNode | SNOOP(NA), "load_llc_hit @llc"},
    {kHit | LVL(L3) | LVL(REM_CCE1) | NUM(ANY_CACHE) | kSameNode | SNOOP(HITM), "local_hitm @local_hitm"},
    // From Zen 4 on
    {kL3 | SNOOP(NA), "load_llc_hit @llc"},
    {kHit | LVL(REM_CCE1) | NUM(ANY_CACHE) | kRemote | kSameNode | SNOOP(NA), "load_remote_hit @remote_cache"},
    {kHit | LVL(REM_CCE1) | NUM(ANY_CACHE) | kRemote | kSameNode | SNOOP(HITM), "remote_hitm @remote_hitm"},
    {kHit | LVL(REM_CCE2) | NUM(ANY_CACHE) | kOtherNode | SNOOP(HITM), "remote_hitm @remote_hitm"},
    {NUM(PMEM) | SNOOP(NA), "load_pmem @pmem"},
    {NUM(PMEM) | kOtherNode | SNOOP(NA), "load_pmem @pmem"},
    {NUM(CXL) | SNOOP(NA), "load_cxl @cxl"},
    {NUM(CXL) | kOtherNode | SNOOP(NA), "load_cxl @cxl"},
    // IBS on Linux 6.1, which sets only the old mask for caches and DRAM, and no HIT for I/O
    {kHit | LVL(L1) | SNOOP(NA), "load_l1_hit @l1", "store_l1_hit"},
    {kHit | LVL(L2) | SNOOP(NA), "load_l2_hit @l2"},
    {kHit | LVL(LFB) | SNOOP(NA), "load_lfb_hit @lfb"},
    {kHit | LVL(UNC) | SNOOP(NA), "load_uncached @uncached", "store_uncached"},
    {kHit | LVL(L3) | SNOOP(NA), "load_llc_hit @llc"},
    {kHit | LVL(L3) | SNOOP(HITM), "local_hitm @local_hitm"},
    {kHit | LVL(L3) | LVL(REM_CCE1) | SNOOP(NA), "load_llc_hit @llc"},
    {kHit | LVL(L3) | LVL(REM_CCE1) | SNOOP(HITM), "local_hitm @local_hitm"},
    {kHit | LVL(REM_CCE1) | SNOOP(NA), "load_remote_hit @remote_cache"},
    {kHit | LVL(REM_CCE1) | SNOOP(HITM), "remote_hitm @remote_hitm"},
    {kHit | LVL(REM_CCE2) | SNOOP(NA), "load_remote_hit @remote_cache"},
    {kHit | LVL(REM_CCE2) | SNOOP(HITM), "remote_hitm @remote_hitm"},
    {kHit | LVL(LOC_RAM) | SNOOP(NA), "load_local_dram load_exclusive @local_dram"},
    {kHit | LVL(REM_RAM1) | SNOOP(NA), "load_remote_dram load_exclusive @remote_dram"},
    {LVL(IO) | NUM(IO) | SNOOP(NA), "load_io @io", "store_uncached"},
    {LVL(IO) | NUM(IO) | kOtherNode | SNOOP(NA), "load_io @io", "store_uncached"},
    {LVL(NA) | SNOOP(NA), "load_no_level", "store_no_level"},
    // Arm's peers and POWER's neighbouring core
    {kHit | LVL(L2) | NUM(L2) | kPeer, "load_l2_hit local_peer @l2"},
    {LVL(NA) | NUM(NA) | kRemote | kPeer, "load_remote_hit remote_peer @remote_cache"},
    {kL3 | kRemote | kSameNode | SNOOP(HITM), "local_hitm @local_hitm"},
    // clang-format on
};

// The parts of a word that drivers add to any source.
const Case kExtras[] = {
    {0, ""},
    {PERF_MEM_S(TLB, NA) | PERF_MEM_S(LOCK, NA) | PERF_MEM_S(BLK, NA), ""},
    {PERF_MEM_S(TLB, HIT) | PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, L2), ""},
    {PERF_MEM_S(TLB, HIT) | PERF_MEM_S(TLB, L1), ""},
    {PERF_MEM_S(TLB, HIT) | PERF_MEM_S(TLB, L2), ""},
    {PERF_MEM_S(TLB, MISS) | PERF_MEM_S(TLB, L1), ""},
    {PERF_MEM_S(TLB, MISS) | PERF_MEM_S(TLB, L2), "tlb_miss "},
    {PERF_MEM_S(LOCK, LOCKED), "locked "},
    {PERF_MEM_S(BLK, DATA), "blocked_data "},
    {PERF_MEM_S(BLK, ADDR), "blocked_address "},
    {PERF_MEM_S(LOCK, LOCKED) | PERF_MEM_S(TLB, MISS) | PERF_MEM_S(TLB, L2) |
         PERF_MEM_S(BLK, DATA) | PERF_MEM_S(BLK, ADDR),
     "locked tlb_miss blocked_data blocked_address "},
};

std::string counters(uint64_t word, uint64_t address = 0x1000) {
  return spelled(lw_classify(word, address));
}

// The words above, then seeded noise of every density.
std::vector<uint64_t> many_words() {
  std::vector<uint64_t> words;
  for (const Case& seen : kSeen) words.push_back(seen.word);
  for (const Source& source : kSources) {
    for (const Case& extra : kExtras) {
      for (const uint64_t op : {kLoadBit, kStoreBit})
        words.push_back(op | source.bits | extra.word);
    }
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < 100'000; ++i) {
    uint64_t word = random();
    for (int thinning = i % 5; thinning > 0; --thinning) word &= random();
    words.push_back(word | (random() & (kLoadBit | kStoreBit)));
  }
  return words;
}

TEST(Classify, ReadsValuesFromRealProcessors) {
  for (const auto& [word, expected] : kSeen)
    EXPECT_EQ(counters(word), expected) << std::hex << word;
}

TEST(Classify, ReadsEveryEncodingOfTheDrivers) {
  for (const auto& [bits, load, store] : kSources) {
    const std::string served = load;
    const size_t at = served.find(" @");
    const std::string level = at == std::string::npos ? "" : served.substr(at);
    for (const auto& [extra, flags] : kExtras) {
      SCOPED_TRACE(testing::Message() << std::hex << (bits | extra));
      EXPECT_EQ(counters(kLoadBit | bits | extra), std::string("loads ") + flags + load);
      EXPECT_EQ(counters(kStoreBit | bits | extra), std::string("stores ") + flags + store + level);
    }
  }
}

TEST(Classify, CountsWhatHasNoPlace) {
  EXPECT_EQ(counters(kLoadBit | kL3 | SNOOP(HITM), 0), "loads no_address load_no_address");
  EXPECT_EQ(counters(kStoreBit | kHit | LVL(L1), 0), "stores no_address store_no_address");
  EXPECT_EQ(counters(PERF_MEM_S(OP, PFETCH) | kL3), "unparsable");
  EXPECT_EQ(counters(0, 0), "unparsable no_address");
  EXPECT_EQ(counters(kStoreBit | NUM(ANY_CACHE)), "stores store_any_cache");
  EXPECT_EQ(counters(kStoreBit | LVL(NA) | NUM(ANY_CACHE)), "stores store_any_cache");
  EXPECT_EQ(counters(kLoadBit | kStoreBit | PERF_MEM_S(LOCK, LOCKED)),
            "loads stores locked load_no_level store_no_level");
}

TEST(Classify, PutsEachAccessInExactlyOnePlace) {
  constexpr uint64_t kLoadPlaces = LW_BIT(LOAD_NO_ADDRESS) | LW_BIT(L1_HIT) | LW_BIT(LFB_HIT) |
                                   LW_BIT(L2_HIT) | LW_BIT(LLC_HIT) | LW_BIT(LOCAL_HITM) |
                                   LW_BIT(REMOTE_HITM) | LW_BIT(REMOTE_HIT) | LW_BIT(LOCAL_DRAM) |
                                   LW_BIT(REMOTE_DRAM) | LW_BIT(PMEM) | LW_BIT(CXL) | LW_BIT(IO) |
                                   LW_BIT(UNCACHED) | LW_BIT(MISS) | LW_BIT(LOAD_NO_LEVEL);
  constexpr uint64_t kStorePlaces = LW_BIT(STORE_NO_ADDRESS) | LW_BIT(STORE_L1_HIT) |
                                    LW_BIT(STORE_L1_MISS) | LW_BIT(STORE_UNCACHED) |
                                    LW_BIT(STORE_ANY_CACHE) | LW_BIT(STORE_NO_LEVEL);
  for (const uint64_t word : many_words()) {
    for (const uint64_t address : {0, 1}) {
      const uint64_t found = lw_classify(word, address);
      const auto count = [&](uint64_t bits) { return std::popcount(found & bits); };
      ASSERT_EQ(count(kLoadPlaces), (word & kLoadBit) != 0) << std::hex << word;
      ASSERT_EQ(count(kStorePlaces), (word & kStoreBit) != 0) << std::hex << word;
      ASSERT_EQ(count(LW_BIT(SHARED) | LW_BIT(EXCLUSIVE)),
                count(LW_BIT(LOCAL_DRAM) | LW_BIT(REMOTE_DRAM)));
      ASSERT_LT(lw_class_level(found), LW_LEVEL_COUNT);
    }
  }
}

TEST(Classify, GivesTheSameInBpf) {
  if (::geteuid() != 0) GTEST_SKIP() << "loading BPF needs root";
  const std::unique_ptr<classify_bpf, void (*)(classify_bpf*)> probe(classify_bpf__open_and_load(),
                                                                     classify_bpf__destroy);
  ASSERT_TRUE(probe);
  for (const uint64_t word : many_words()) {
    for (const uint64_t address : {0ULL, 1ULL << 32}) {
      const uint64_t arguments[] = {word, address};
      bpf_test_run_opts run = {
          .sz = sizeof run, .ctx_in = arguments, .ctx_size_in = sizeof arguments};
      ASSERT_EQ(bpf_prog_test_run_opts(bpf_program__fd(probe->progs.decode), &run), 0);
      ASSERT_EQ(probe->bss->result, lw_classify(word, address)) << std::hex << word;
    }
  }
}

}  // namespace
}  // namespace lw::pmu
