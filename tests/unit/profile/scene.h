#pragma once

#include <linux/perf_event.h>

#include <vector>

#include "bpf/classify.h"
#include "profile/assess.h"

namespace lw {

inline constexpr uint64_t kLine = 0x7f0000001000;

// What one thread does again and again.
struct Act {
  int tid = 0;
  unsigned offset = 0;
  lw_op op = LW_OP_RMW;
  uint8_t size = 8;
  int cpu = tid;
  bool hitm = false;
  bool acquires = false;
  uint64_t line = kLine;
  ProcessRef process;  // by default, the scene's
};

// A profile that is fed by hand, with a sample each millisecond.
struct Scene {
  Profile profile{64, 10'000};
  ProcessRef process = std::make_shared<Process>(Process{.pid = 100});
  uint64_t time = 0;

  void sample(const Act& act) {
    const uint64_t hitm =
        (PERF_MEM_S(LVL, L3)) | (PERF_MEM_S(LVL, HIT)) | (PERF_MEM_S(SNOOP, HITM));
    time += 1'000'000;
    profile.add_to_total(1);
    profile.add({.sample = {.time = time,
                            .ip = 0x400000U + act.offset * 16 + act.op,
                            .addr = act.line ? act.line + act.offset : 0,
                            .data_src = act.op * LW_SRC_LOAD | (act.hitm ? hitm : 0),
                            .tid = uint32_t(act.tid),
                            .cpu = uint16_t(act.cpu),
                            .size = act.size},
                 .last_time = time,
                 .weight = 1,
                 .op = act.op,
                 .acquires = act.acquires},
                act.process ? act.process : process);
  }

  // Each act in turn, `turn` times in a row.
  Scene& play(const std::vector<Act>& acts, int rounds = 50, int turn = 1) {
    for (int round = 0; round < rounds; ++round) {
      for (const Act& act : acts) {
        for (int i = 0; i < turn; ++i) sample(act);
      }
    }
    return *this;
  }

  Line& line(uint64_t address = kLine) { return *profile.find({process.get(), nullptr, address}); }

  // Of the contended lines, if together they are a finding.
  [[nodiscard]] std::vector<Verdict> verdicts(Means means = {}) const {
    const std::vector<Contention> contended = assess(profile, means).contended;
    std::vector<Verdict> verdicts;
    if (!is_finding(profile, contended)) return verdicts;
    verdicts.reserve(contended.size());
    for (const Contention& contention : contended) verdicts.push_back(contention.verdict);
    return verdicts;
  }
};

}  // namespace lw
