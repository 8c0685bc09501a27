#include "spe/cores.h"

#include <algorithm>
#include <array>

#include "bpf/classify.h"

namespace lw::spe {
namespace {

constexpr uint64_t level(uint64_t mask, lw_src_number number) {
  return mask | uint64_t(number) << LW_SRC_NUMBER_SHIFT;
}

constexpr uint64_t kL1 = level(LW_SRC_L1, LW_N_L1);
constexpr uint64_t kL2 = level(LW_SRC_L2, LW_N_L2);
constexpr uint64_t kL3 = level(LW_SRC_L3, LW_N_L3);
constexpr uint64_t kNoLevel = 1 << 5 | LW_SRC_NUMBER_MASK;
constexpr uint64_t kUnsnooped = LW_SRC_HIT | LW_SRC_SNOOP_NONE;

constexpr uint64_t kOwnL1 = kL1 | kUnsnooped;
constexpr uint64_t kOwnL2 = kL2 | kUnsnooped;
constexpr uint64_t kPeerCore = kL2 | LW_SRC_HIT | LW_SRC_PEER;
constexpr uint64_t kPeerCluster = kL3 | LW_SRC_HIT | LW_SRC_PEER;
constexpr uint64_t kSystemCache = kL3 | LW_SRC_HIT | LW_SRC_SNOOP_HIT;
constexpr uint64_t kOtherChip = kNoLevel | LW_SRC_REMOTE | LW_SRC_PEER;
constexpr uint64_t kDram = level(LW_SRC_LOCAL_RAM, LW_N_RAM) | kUnsnooped;

// clang-format off
constexpr auto kNeoverse = std::to_array<Core::Source>({
    {0x0, kOwnL1}, {0x8, kOwnL2}, {0x9, kPeerCore}, {0xa, kPeerCluster},
    {0xb, kSystemCache}, {0xc, kPeerCluster}, {0xd, kOtherChip}, {0xe, kDram}});
constexpr auto kAmpereOne = std::to_array<Core::Source>({
    {0, kPeerCore}, {3, kSystemCache}, {5, kOtherChip}, {7, kDram}, {8, kOwnL1}, {9, kOwnL2}});
constexpr auto kHip12 = std::to_array<Core::Source>({
    {0, kPeerCore},    {1, kPeerCore | LW_SRC_HITM},
    {2, kSystemCache}, {3, kL3 | LW_SRC_HIT | LW_SRC_HITM},
    {4, kPeerCluster}, {5, kPeerCluster | LW_SRC_HITM},
    {6, kOtherChip},   {7, kOtherChip | LW_SRC_HITM},
    {8, kDram},        {9, level(LW_SRC_HIT | LW_SRC_REMOTE, LW_N_RAM)},
    {13, level(LW_SRC_IO, LW_N_IO) | kUnsnooped},
    {16, kOwnL2},      {17, kL2 | LW_SRC_HIT | LW_SRC_HITM},
    {18, kOwnL1}});

struct Family {
  uint8_t maker;
  std::array<uint16_t, 12> parts;
  std::span<const Core::Source> sources;
};
constexpr auto kFamilies = std::to_array<Family>({
    // Neoverse N1, N2, N3, V1, V2, V3 and V3AE
    {0x41, {0xd0c, 0xd49, 0xd8e, 0xd40, 0xd4f, 0xd84, 0xd83}, kNeoverse},
    // Cortex A715, A720, A720AE, A725, A78C, X1, X1C, X3, X4 and X925
    {0x41, {0xd4d, 0xd81, 0xd89, 0xd87, 0xd4b, 0xd44, 0xd4c, 0xd4e, 0xd82, 0xd85}, kNeoverse},
    {0x6d, {0xd49}, kNeoverse},  // Cobalt 100, which is an N2
    {0x4e, {0x010}, kNeoverse},  // Olympus
    {0xc0, {0xac4}, kAmpereOne},
    {0x48, {0xd06}, kHip12}});
// clang-format on

// What the architecture's own events tell of where the data was.
uint64_t from_events(uint64_t events) {
  const auto hit = [&](uint64_t access, uint64_t miss) {
    return (events & (access | miss)) == access;
  };
  uint64_t meaning = events & kRemote ? LW_SRC_REMOTE : 0;
  if (events & kSnooped) meaning |= events & kModified ? LW_SRC_HITM : LW_SRC_SNOOP_HIT;
  if (hit(kL1Access, kL1Refill)) return meaning | kL1 | LW_SRC_HIT;
  if (events & kJustFetched) return meaning | level(LW_SRC_LFB | LW_SRC_HIT, LW_N_LFB);
  if (hit(kL2Access, kL2Miss)) return meaning | kL2 | LW_SRC_HIT;
  if (hit(kLastLevelAccess, kLastLevelMiss)) return meaning | kL3 | LW_SRC_HIT;
  if (events & kLastLevelMiss) return meaning | kL3 | LW_SRC_MISS;
  if (events & kL2Miss) return meaning | kL2 | LW_SRC_MISS;
  return meaning | (events & kL1Refill ? kL1 | LW_SRC_MISS : kNoLevel);
}

}  // namespace

unsigned ops_of(uint64_t config) {
  if (!(config & (kBranchFilter | kLoadFilter | kStoreFilter))) return LW_OP_RMW;
  return (config & kLoadFilter ? LW_OP_LOAD : 0) | (config & kStoreFilter ? LW_OP_STORE : 0);
}

const char* event_name(unsigned ops) {
  return ops == LW_OP_LOAD ? "spe-load" : ops == LW_OP_STORE ? "spe-store" : "spe-ldst";
}

Core::Core(uint64_t midr) {
  const uint16_t part = midr >> 4 & 0xfff;
  for (const Family& family : kFamilies) {
    if (family.maker == uint8_t(midr >> 24) && part && std::ranges::contains(family.parts, part)) {
      sources_ = family.sources;
    }
  }
}

unsigned Core::fields() const {
  unsigned fields = LW_HAS_LEVEL | LW_HAS_LOCK | LW_HAS_TLB | LW_HAS_LATENCY;
  for (const Source& source : sources_) {
    if (source.meaning & LW_SRC_PEER) fields |= LW_HAS_PEER;
    if (source.meaning & LW_SRC_HITM) fields |= LW_HAS_HITM;
  }
  return fields;
}

uint64_t Core::data_src(const Operation& operation) const {
  if (operation.kind == Operation::other) return LW_SRC_OP_NA;
  uint64_t word = operation.atomic ? LW_SRC_LOCKED : 0;
  if (operation.events & (kTlbAccess | kTlbWalk)) {
    word |= LW_SRC_TLB_WALKER | (operation.events & kTlbWalk ? LW_SRC_TLB_MISS : LW_SRC_TLB_HIT);
  }
  if (operation.kind == Operation::store) {
    return word | LW_SRC_STORE | (is_known() ? kNoLevel : from_events(operation.events));
  }
  const auto source = std::ranges::find(sources_, operation.source, &Source::code);
  return word | LW_SRC_LOAD |
         (source == sources_.end() ? from_events(operation.events) : source->meaning);
}

}  // namespace lw::spe
