#include "filter/terms.h"

namespace lw::filter {
namespace {

constexpr Constant kOps[] = {{"na", 1}, {"load", 2}, {"store", 4}, {"pfetch", 8}, {"exec", 16}};
constexpr Constant kLevels[] = {
    {"l1", LW_N_L1},   {"lfb", LW_N_LFB},   {"l2", LW_N_L2},
    {"l3", LW_N_L3},   {"l4", LW_N_L4},     {"any_cache", LW_N_ANY_CACHE},
    {"ram", LW_N_RAM}, {"cxl", LW_N_CXL},   {"pmem", LW_N_PMEM},
    {"io", LW_N_IO},   {"na", LW_N_UNKNOWN}};
constexpr Constant kSnoops[] = {{"na", 1},
                                {"none", 2},
                                {"hit", 4},
                                {"miss", 8},
                                {"hitm", 16, LW_HAS_HITM},
                                {"fwd", 32},
                                {"peer", 64, LW_HAS_PEER}};
constexpr Constant kRemotes[] = {{"remote", 1}};
constexpr Constant kLocks[] = {{"na", 1}, {"locked", 2}};
constexpr Constant kTlbs[] = {
    {"na", 1},      {"l1_hit", 0xa}, {"l1_miss", 0xc}, {"l2_hit", 0x12}, {"l2_miss", 0x14},
    {"any_hit", 2}, {"any_miss", 4}, {"walk", 0x20},   {"os", 0x40},     {"fault", 0x40}};
constexpr Constant kBlocks[] = {{"na", 1}, {"by_data", 2}, {"by_addr", 4}};
constexpr Constant kHops[] = {{"hops0", 1}, {"hops1", 2}, {"hops2", 3}, {"hops3", 4}};

using enum Type;
constexpr Term kTerms[] = {
    {"ip", number, LW_F_IP},
    {"addr", number, LW_F_ADDR},
    {"pid", number, LW_F_PID},
    {"tid", number, LW_F_TID},
    {"cpu", number, LW_F_CPU},
    {"time", number, LW_F_TIME},
    {"period", number, LW_F_PERIOD},
    {"uid", number, LW_F_OWNER, 0, 32},
    {"gid", number, LW_F_OWNER, 32, 32},
    {"comm", comm, LW_F_COMM},
    {"cgroup", cgroup, LW_F_CGROUP},
    {"pod", pod, LW_F_CGROUP},
    {"namespace", pod_namespace, LW_F_CGROUP},
    {"symbol", symbol, LW_F_ADDR},
    {"weight", number, LW_F_WEIGHT, 0, 64, LW_HAS_LATENCY},
    {"weight1", number, LW_F_WEIGHT, 0, 64, LW_HAS_LATENCY},
    {"weight2", number, LW_F_WEIGHT2},
    {"ins_lat", number, LW_F_WEIGHT2},
    {"weight3", number, LW_F_WEIGHT3},
    {"p_stage_cyc", number, LW_F_WEIGHT3},
    {"retire_lat", number, LW_F_WEIGHT3},
    {"id", number, LW_F_ID},
    {"txn", number, LW_F_TXN},
    {"phys_addr", number, LW_F_PHYS_ADDR},
    {"code_pgsz", number, LW_F_CODE_PAGE},
    {"data_pgsz", number, LW_F_DATA_PAGE},
    {"mem_op", flags, LW_F_DATA_SRC, 0, 5, 0, kOps},
    {"mem_lvl", level, LW_F_MEANING, LW_M_LEVEL, 8, LW_HAS_LEVEL, kLevels},
    {"mem_lvlnum", level, LW_F_MEANING, LW_M_LEVEL, 8, LW_HAS_LEVEL, kLevels},
    {"mem_snoop", flags, LW_F_MEANING, LW_M_SNOOP, 7, LW_HAS_LEVEL, kSnoops},
    {"mem_remote", number, LW_F_MEANING, LW_M_REMOTE, 1, LW_HAS_LEVEL, kRemotes},
    {"mem_lock", flags, LW_F_DATA_SRC, 24, 2, LW_HAS_LOCK, kLocks},
    {"mem_locked", flags, LW_F_DATA_SRC, 24, 2, LW_HAS_LOCK, kLocks},
    {"mem_dtlb", flags, LW_F_DATA_SRC, 26, 7, LW_HAS_TLB, kTlbs},
    {"mem_blk", flags, LW_F_DATA_SRC, 40, 3, LW_HAS_BLOCK, kBlocks},
    {"mem_hops", number, LW_F_DATA_SRC, 43, 3, LW_HAS_LEVEL, kHops},
};

}  // namespace

std::span<const Term> terms() {
  return kTerms;
}

}  // namespace lw::filter
