#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "bpf/sample.h"
#include "process/tracker.h"
#include "profile/counts.h"
#include "sys/clock.h"

namespace lw {

// A line is its memory: private memory belongs to a process, shared memory to a file, and the
// kernel's to neither. The line's uses keep both alive.
struct LineId {
  const Process* process = nullptr;
  const File* file = nullptr;
  uint64_t start = 0;

  bool operator==(const LineId&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const LineId& id) {
    return Hash::combine(std::move(hash), id.process, id.file, id.start);
  }
};

// The line that starts at this address of the process.
inline LineId line_id(const Process& process, uint64_t address) {
  if (lw_is_kernel(address)) return {.start = address};
  const Mapping* mapping = process.space ? process.space->find(address) : nullptr;
  if (!mapping || mapping->region != Region::shared) {
    return {&process, mapping ? mapping->file.get() : nullptr, address};
  }
  return {nullptr, mapping->file.get(), address - mapping->start + mapping->offset};
}

// What one thread does to some bytes of a line with one instruction.
struct Use {
  ProcessRef process;
  CodePlace code;
  uint64_t ip = 0;
  uint64_t address = 0;  // of the line, in this process
  uint64_t cgroup = 0;
  uint64_t thread_pointer = 0;
  int tid = 0;
  uint8_t offset = 0;
  uint8_t size = 0;  // 0 if unknown
  lw_op op = LW_OP_LOAD;
  bool acquires = false;
  bool only_checks = false;

  Amount amount;
  Amount uncredited;     // not yet in the agent's ever-growing counters
  Amount unsited;        // in those of its workload, but waiting for the name of its site
  uint64_t latency = 0;  // of its loads, summed
  uint64_t loads = 0;
  uint32_t local_hitm = 0;
  uint32_t remote_hitm = 0;
  uint32_t traps = 0;
  // Its samples and traps that came just after another thread's, and those of them for which that
  // thread was at the same bytes.
  uint32_t in_company = 0;
  uint32_t met_at_bytes = 0;
  uint64_t last_seen = 0;
  absl::InlinedVector<uint16_t, 4> cpus;

  [[nodiscard]] bool writes() const { return op & LW_OP_STORE; }
  void add_cpu(uint16_t cpu) {
    if (cpu != LW_UNKNOWN_CPU && std::ranges::find(cpus, cpu) == cpus.end()) cpus.push_back(cpu);
  }
};

// What watchpoints have shown. A probe is a few bursts that end in one of three ways.
struct Watch {
  uint32_t bursts = 0;
  uint32_t traps = 0;
  uint32_t handovers = 0;
  uint16_t confirmed = 0;  // probes that saw CPUs interleave
  uint16_t cleared = 0;    // probes that saw the line in use, but no interleaving
  uint16_t silent = 0;     // probes that saw nothing
  uint16_t failures = 0;   // probes since the last that confirmed
  Time due{};
};

// What the order of a line's samples shows.
struct Turns {
  struct Visit {
    uint64_t time = 0;
    uint64_t samples = 0;
    int tid = 0;
    int cpu = 0;
  };

  uint64_t handovers = 0;  // times that the next sample soon came from another thread and CPU
  uint64_t switches = 0;   // times that it came from another thread at all
  Visit last;
  Visit before;  // the last of any other thread than that one's

  // A run of samples that starts with `first`. A thread that has exited hands nothing over.
  void add_visit(const lw_sample& first, uint64_t samples, uint64_t last_time,
                 bool after_exit = false);
};

struct Line : Turns {
  struct ClassCount {
    uint64_t sample_class = 0;
    uint64_t samples = 0;
    uint64_t latency = 0;
  };

  // What every sample looks for in all the uses, which take four cache lines each.
  struct Brief {
    uint64_t last_seen = 0;
    int tid = 0;
    uint16_t tag = 0;  // a hash of the instruction, thread and offset
    uint8_t first = 0;
    uint8_t last = 0;  // of its bytes
  };

  DataPlace place;  // of its first byte
  std::vector<Use> uses;
  // Of each use; made anew if it is short. In a flood most lines have one.
  absl::InlinedVector<Brief, 1> briefs;
  absl::InlinedVector<ClassCount, 1> classes;
  Amount amount;
  uint64_t transfers = 0;  // HITM and peer samples
  bool several_threads = false;
  // Above 1, this is the sum of so many of a recording's least costly lines.
  uint32_t instances = 1;
  Watch watch;

  // Counts samples of one class for the line and for one of its uses.
  void count(Use& use, uint64_t sample_class, Amount more, uint64_t latency);
  // Halves everything, and drops the uses of which nothing is left.
  void age();
};

}  // namespace lw
