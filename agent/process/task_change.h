#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lw {

// A mapping as the kernel describes it.
struct MappedRange {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t generation = 0;  // of the inode; 0 if unknown
  bool writable = false;
  bool executable = false;
  bool shared = false;
  std::string name;
  std::string build_id;
};

// Something that a process did to the meaning of its ids or addresses.
struct TaskChange {
  enum Kind { fork, exec, rename, map, exit };

  Kind kind = map;
  uint64_t time = 0;
  int pid = 0;
  int tid = 0;
  int parent_pid = 0;  // fork
  int parent_tid = 0;
  std::string name;   // exec, rename
  MappedRange range;  // map
};

// Reads a FORK, COMM, MMAP, MMAP2 or EXIT record, header included, but for the time that trails it.
std::optional<TaskChange> parse_change(std::span<const std::byte> record);

// Reads one line of /proc/PID/maps.
std::optional<MappedRange> parse_maps_line(std::string_view line);

}  // namespace lw
