#include "process/task_change.h"

#include <absl/strings/escaping.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace lw {
namespace {

struct TaskRecord {
  perf_event_header header;
  int pid, parent_pid, tid, parent_tid;
};

struct CommRecord {
  perf_event_header header;
  int pid, tid;
};

struct MmapRecord {
  perf_event_header header;
  int pid, tid;
  uint64_t start, length, offset;
};

struct Mmap2Record {
  perf_event_header header;
  int pid, tid;
  uint64_t start, length, offset;
  uint32_t major, minor;
  uint64_t inode, generation;
  uint32_t protection, flags;
};

template <typename Fixed>
std::optional<Fixed> fixed_part(std::span<const std::byte> record) {
  if (record.size() < sizeof(Fixed)) return std::nullopt;
  Fixed fixed;
  std::memcpy(&fixed, record.data(), sizeof(fixed));
  return fixed;
}

std::string text_after(std::span<const std::byte> record, size_t offset) {
  const char* text = reinterpret_cast<const char*>(record.data()) + offset;
  return {text, ::strnlen(text, record.size() - offset)};
}

std::optional<TaskChange> parse_map(std::span<const std::byte> record) {
  const auto map = fixed_part<MmapRecord>(record);
  if (!map) return std::nullopt;
  TaskChange change{.kind = TaskChange::map, .pid = map->pid, .tid = map->tid};
  MappedRange& range = change.range;
  range = {.start = map->start, .end = map->start + map->length, .offset = map->offset};
  if (map->header.type == PERF_RECORD_MMAP) {
    range.writable = (map->header.misc & PERF_RECORD_MISC_MMAP_DATA) != 0;
    range.executable = !range.writable;
    range.name = text_after(record, sizeof(*map));
    return change;
  }
  const auto more = fixed_part<Mmap2Record>(record);
  if (!more) return std::nullopt;
  range.writable = (more->protection & PROT_WRITE) != 0;
  range.executable = (more->protection & PROT_EXEC) != 0;
  range.shared = (more->flags & MAP_SHARED) != 0;
  range.name = text_after(record, sizeof(*more));
  if (map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
    const char* id = reinterpret_cast<const char*>(&record[sizeof(*map)]);
    range.build_id = absl::BytesToHexString({id + 4, std::min<size_t>(uint8_t(id[0]), 20)});
  } else {
    range.device = makedev(more->major, more->minor);
    range.inode = more->inode;
    range.generation = more->generation;
  }
  return change;
}

// Takes a number and the one separator after it off the front of `text`.
bool take_number(std::string_view& text, int base, uint64_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  text.remove_prefix(std::min<size_t>(end - text.begin() + 1, text.size()));
  return error == std::errc();
}

}  // namespace

std::optional<TaskChange> parse_change(std::span<const std::byte> record) {
  const auto header = fixed_part<perf_event_header>(record);
  if (!header) return std::nullopt;

  if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
    const auto task = fixed_part<TaskRecord>(record);
    if (!task) return std::nullopt;
    return TaskChange{
        .kind = header->type == PERF_RECORD_FORK ? TaskChange::fork : TaskChange::exit,
        .pid = task->pid,
        .tid = task->tid,
        .parent_pid = task->parent_pid,
        .parent_tid = task->parent_tid};
  }
  if (header->type == PERF_RECORD_COMM) {
    const auto comm = fixed_part<CommRecord>(record);
    if (!comm) return std::nullopt;
    return TaskChange{
        .kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? TaskChange::exec : TaskChange::rename,
        .pid = comm->pid,
        .tid = comm->tid,
        .name = text_after(record, sizeof(*comm))};
  }
  const bool maps = header->type == PERF_RECORD_MMAP || header->type == PERF_RECORD_MMAP2;
  return maps ? parse_map(record) : std::nullopt;
}

std::optional<MappedRange> parse_maps_line(std::string_view line) {
  MappedRange range;
  if (!take_number(line, 16, range.start) || !take_number(line, 16, range.end) || line.size() < 5) {
    return std::nullopt;
  }
  range.writable = line[1] == 'w';
  range.executable = line[2] == 'x';
  range.shared = line[3] == 's';
  line.remove_prefix(5);
  uint64_t major = 0;
  uint64_t minor = 0;
  if (!take_number(line, 16, range.offset) || !take_number(line, 16, major) ||
      !take_number(line, 16, minor) || !take_number(line, 10, range.inode)) {
    return std::nullopt;
  }
  range.device = makedev(major, minor);
  range.name = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  return range;
}

}  // namespace lw
