// The parsers of /proc/PID/maps and of the kernel's records, and the tracker that they feed.
#include <algorithm>

#include "process/tracker.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lw;
  constexpr size_t kRecordBytes = 88;
  std::vector<TaskChange> changes = {{.kind = TaskChange::exec, .pid = 1, .tid = 1}};
  const std::span input(reinterpret_cast<const std::byte*>(data), size);
  for (size_t at = 0; at < size; at += kRecordBytes) {
    if (auto change = parse_change(input.subspan(at, std::min(kRecordBytes, size - at)))) {
      changes.push_back(std::move(*change));
    }
  }
  if (auto range = parse_maps_line({reinterpret_cast<const char*>(data), size})) {
    changes.push_back({.pid = 1, .range = std::move(*range)});
  }

  Tracker tracker("/nonexistent");
  tracker.add(std::vector(changes));
  for (const TaskChange& change : changes) {
    const ProcessRef process = tracker.at(change.pid, 0);
    (void)process->code_at(change.range.start);
    (void)tracker.sharers(process->data_at(change.range.end - 1));
  }
  tracker.sweep();
  return 0;
}
