#pragma once

#include <functional>
#include <map>

#include "recording/header.h"
#include "recording/log.h"

namespace lw::recording {

// What many samples have in common.
struct Act {
  uint64_t ip;
  uint64_t data_src;
  uint32_t period;  // its high half
  uint16_t layout;
  uint16_t has_address;
};

struct Task {
  uint32_t pid;
  uint32_t tid;
  uint64_t cgroup;
  uint64_t cpu;
};

// A record of fork, exec, mmap or exit, in our byte order and without its trailer.
struct Change {
  uint64_t time = 0;
  size_t at = 0;  // in Contents::change_bytes
  size_t size = 0;
};

// What the recording says is missing from it.
struct Losses {
  uint64_t records = 0;     // the ring was full
  uint64_t summarised = 0;  // the same samples, as perf read their number at the end
  uint64_t in_hardware = 0;
  uint64_t unknown_event = 0;
  uint64_t damaged = 0;  // records of a trace
  uint64_t throttles = 0;
  uint64_t collisions = 0;
};

// All that a report needs of a recording.
struct Contents {
  Header header;
  Log log;
  Index<Act> acts;
  Index<Task> tasks;
  std::vector<Change> changes;  // by time
  std::vector<std::byte> change_bytes;
  std::map<uint64_t, std::string> cgroups;

  std::vector<uint8_t> has_latency;    // by layout
  std::optional<size_t> trace_layout;  // that of an SPE trace's samples
  unsigned trace_fields = 0;           // their lw_field bits
  bool timed = true;                   // else the times only count the records
  uint64_t others = 0;                 // samples that are not of memory
  uint64_t filtered_by_perf = 0;
  Losses losses;
  std::string kernel_symbol;  // one, and where it was
  uint64_t kernel_address = 0;
  time_t written = 0;

  [[gnu::always_inline]] void add(const lw_sample& sample, uint16_t layout) {
    // POWER marks an invalid address with ones.
    const uint64_t address = sample.addr == UINT64_MAX ? 0 : sample.addr;
    has_latency[layout] |= sample.latency != 0;
    log.add({.time = std::min<uint64_t>(sample.time, UINT64_MAX - 1),
             .address = address,
             .latency = sample.latency,
             .period = uint32_t(sample.period),
             .what = acts.add(
                 {sample.ip, sample.data_src, uint32_t(sample.period >> 32), layout, address != 0}),
             .who = tasks.add({sample.pid, sample.tid, sample.cgroup, sample.cpu})});
  }
  [[nodiscard]] Bytes bytes_of(const Change& change) const {
    return Bytes(change_bytes).subspan(change.at, change.size);
  }
};

// A file, a pipe or a directory.
struct Origin {
  Fd fd;
  std::string name;  // its path, if it has one
  std::string head;  // what has been read from it already
};

// Told the bytes read, and their total or 0.
using Progress = std::function<void(uint64_t done, uint64_t total)>;

Result<Contents> read(Origin origin, const Progress& progress);

}  // namespace lw::recording
