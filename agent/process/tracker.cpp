#include "process/tracker.h"

#include <absl/hash/hash.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "bpf/sample.h"
#include "sys/files.h"

namespace lw {
namespace {

constexpr size_t kMaxThreadNames = 4096;
constexpr size_t kMaxMapsBytes = 16 << 20;
constexpr size_t kMaxMappingsInAll = 100'000;
constexpr size_t kMaxRecordedMappings = 8 << 20;
// A process's last samples may come after its exit.
constexpr size_t kExitsRemembered = 1024;
constexpr unsigned kIdleSweeps = 60;

Region region_of(const MappedRange& range) {
  // Some records give a file's build id or only its path, and neither device nor inode.
  const bool has_path = range.name.starts_with('/') && !range.name.starts_with("//");
  if (range.shared && (range.device != 0 || has_path)) return Region::shared;
  if (range.name == "[stack]") return Region::stack;
  if (range.name == kVdso) return Region::image;
  const bool anonymous = (range.inode == 0 && !has_path) || range.name.starts_with("/dev/zero") ||
                         range.name.starts_with("/anon_hugepage");
  return anonymous ? Region::heap : Region::image;
}

void name_thread(Process& process, int tid, std::string name) {
  if (process.threads.size() >= kMaxThreadNames) {
    absl::erase_if(process.threads, [](const auto& thread) { return thread.second.exited; });
    if (process.threads.size() >= kMaxThreadNames / 2) process.threads.clear();
  }
  if (tid == process.pid) process.name = name;
  process.threads[tid] = {.name = std::move(name)};
}

bool has_no_known_thread(const Process& process) {
  return std::ranges::all_of(process.threads,
                             [](const auto& thread) { return thread.second.exited; });
}

void end(Process& process) {
  process.ended = true;
  process.space.reset();
}

}  // namespace

bool Process::has_visible_pid() const {
  return pid > 0 && !(pid & LW_FOREIGN_TASK);
}

CodePlace Process::code_at(uint64_t ip) const {
  return space && !lw_is_kernel(ip) ? space->code_at(ip) : CodePlace{.offset = ip};
}

DataPlace Process::data_at(uint64_t address) const {
  if (lw_is_kernel(address)) return {Region::kernel, nullptr, address};
  return space ? space->data_at(address) : DataPlace{.offset = address};
}

void Tracker::add(std::vector<TaskChange>&& changes) {
  queue_.erase(queue_.begin(), queue_.begin() + std::exchange(next_, 0));
  if (!queue_.empty()) settled_ = queue_.back().time;
  std::ranges::move(changes, std::back_inserter(queue_));
  if (std::ranges::is_sorted(queue_, {}, &TaskChange::time)) return;
  std::ranges::stable_sort(queue_, {}, &TaskChange::time);
}

void Tracker::settle() {
  advance(settled_);
}

void Tracker::advance(uint64_t time) {
  while (next_ < queue_.size() && queue_[next_].time <= time) apply(queue_[next_++]);
}

void Tracker::distrust() {
  for (auto& [pid, process] : processes_) process->stale = true;
}

ProcessRef& Tracker::begin(int pid) {
  ProcessRef& process = processes_[pid];
  if (process) end(*process);
  process = std::make_shared<Process>();
  process->pid = pid;
  return process;
}

void Tracker::apply(const TaskChange& change) {
  if (change.pid <= 0) return;  // outside our pid namespace
  if (change.kind == TaskChange::exec) {
    Process& process = *begin(change.pid);
    process.space = std::make_shared<AddressSpace>();
    name_thread(process, change.pid, change.name);
    return;
  }
  if (change.kind == TaskChange::fork) {
    const auto found = processes_.find(change.parent_pid);
    const ProcessRef parent = found == processes_.end() ? nullptr : found->second;
    Process* child = change.pid == change.parent_pid ? parent.get() : begin(change.pid).get();
    if (!parent) return;
    child->space = parent->space;
    child->stale = parent->stale;
    child->program = parent->program;
    if (const auto creator = parent->threads.find(change.parent_tid);
        creator != parent->threads.end()) {
      name_thread(*child, change.tid, creator->second.name);
    }
    return;
  }
  const auto found = processes_.find(change.pid);
  if (found == processes_.end()) return;
  Process& process = *found->second;
  if (change.kind == TaskChange::rename) name_thread(process, change.tid, change.name);
  if (change.kind == TaskChange::map && process.space) map(process, change.range);
  if (change.kind == TaskChange::exit) {
    const auto thread = process.threads.find(change.tid);
    if (thread != process.threads.end()) thread->second.exited = true;
    process.leader_exited |= change.tid == change.pid;
  }
}

bool Tracker::replay(const TaskChange& change) {
  if (change.pid <= 0) return true;
  const ProcessRef before = at(change.pid, 0);
  apply(change);
  if (change.kind == TaskChange::exit && change.tid == change.pid) exited_.push_back(before);
  if (exited_.size() > kExitsRemembered) {
    Process& process = *exited_.front();
    if (has_no_known_thread(process)) end(process);
    exited_.pop_front();
  }
  if (mappings_made_ < kMaxRecordedMappings / 4) return true;
  mappings_made_ = 0;
  size_t mappings = 0;
  for (const auto& [pid, process] : processes_) {
    if (process->space) mappings += process->space->size() / process->space.use_count();
  }
  return mappings <= kMaxRecordedMappings;
}

void Tracker::map(Process& process, const MappedRange& range) {
  Mapping mapping{.start = range.start,
                  .end = range.end,
                  .offset = range.offset,
                  .region = region_of(range),
                  .executable = range.executable,
                  .writable = range.writable};
  if (mapping.region == Region::image || mapping.region == Region::shared) {
    mapping.file = file_of(process.pid, range);
  }
  if (!process.program && mapping.executable) process.program = mapping.file;
  if (process.space.use_count() > 1) {
    process.space = std::make_shared<AddressSpace>(*process.space);
    mappings_made_ += process.space->size();
  }
  ++mappings_made_;
  process.space->map(mapping);
}

FileRef Tracker::file_of(int pid, const MappedRange& range) {
  const absl::string_view path = absl::StripSuffix(range.name, " (deleted)");
  // Shared memory is the same under any path. A System V segment's inode is only its id, though,
  // which every IPC namespace counts from 0.
  uint64_t realm = range.shared && range.device ? 0 : absl::HashOf(path, range.build_id);
  if (range.shared && range.name.starts_with("/SYSV") && !proc_.empty()) {
    struct stat ipc{};
    ::stat(fmt::format("{}/{}/ns/ipc", proc_, pid).c_str(), &ipc);
    realm = absl::HashOf(ipc.st_ino, ipc.st_ino ? 0 : pid);
  }
  KnownFile& known = files_[{range.device, range.inode, realm}];
  FileRef file = known.file.lock();
  if (!file || (range.generation && known.generation && range.generation != known.generation)) {
    file =
        std::make_shared<File>(File{std::string(path), range.device, range.inode, range.build_id});
    known = {.file = file};
  }
  if (range.generation) known.generation = range.generation;
  return file;
}

bool Tracker::is_current(const Process& process) const {
  return !process.ended &&
         std::none_of(queue_.begin() + next_, queue_.end(), [&](const TaskChange& c) {
           return c.pid == process.pid &&
                  (c.kind == TaskChange::exec || (c.kind == TaskChange::fork && c.tid == c.pid));
         });
}

void Tracker::load(Process& process) {
  if (!process.has_visible_pid() || !is_current(process)) return;
  const std::string directory = fmt::format("{}/{}", proc_, process.pid);
  const auto maps = read_file(directory + "/maps", kMaxMapsBytes);
  process.stale = false;
  if (!process.space) process.space = std::make_shared<AddressSpace>();
  if (!maps || maps->empty()) return;  // gone, or a kernel thread

  process.space = std::make_shared<AddressSpace>();
  process.program = nullptr;
  for (const absl::string_view line : absl::StrSplit(*maps, '\n')) {
    if (const auto range = parse_maps_line({line.data(), line.size()})) map(process, *range);
  }
  name_thread(process, process.pid, read_value(directory + "/comm").value_or(""));
}

void Tracker::adopt(int pid) {
  load(*begin(pid));
}

const ProcessRef& Tracker::at(int pid, uint64_t time) {
  advance(time);
  const auto found = processes_.find(pid);
  const ProcessRef& process = found == processes_.end() ? begin(pid) : found->second;
  process->selected = true;
  process->idle_sweeps = 0;
  if (proc_.empty()) {
    if (!process->space) process->space = std::make_shared<AddressSpace>();
  } else if (!process->space || process->stale) {
    if (const Time start = Clock::now(); reading_.allows(start)) {
      load(*process);
      reading_.spend(start, Clock::now() - start);
    }
  }
  return process;
}

std::string Tracker::thread_name(Process& process, int tid) const {
  if (!process.threads.contains(tid)) {
    if (proc_.empty() || !is_current(process)) return "";
    const auto name = read_value(fmt::format("{}/{}/task/{}/comm", proc_, process.pid, tid));
    name_thread(process, tid, name.value_or(""));
  }
  return process.threads[tid].name;
}

std::vector<std::pair<ProcessRef, uint64_t>> Tracker::sharers(const DataPlace& place) const {
  std::vector<std::pair<ProcessRef, uint64_t>> sharers;
  for (const auto& [pid, process] : processes_) {
    if (!process->selected || !process->space) continue;
    if (const auto address = process->space->address_of(place)) {
      sharers.emplace_back(process, *address);
    }
  }
  return sharers;
}

void Tracker::sweep() {
  size_t mappings = 0;
  absl::erase_if(processes_, [&](const auto& entry) {
    Process& process = *entry.second;
    const bool idle = ++process.idle_sweeps > kIdleSweeps;
    // One sweep's grace, for the samples that it took on its way out.
    const bool leaving = process.leader_exited && process.idle_sweeps > 1;
    const bool unused = (idle && entry.second.use_count() == 1) ||
                        (leaving && !process.selected && has_no_known_thread(process));
    const bool suspect = idle || leaving;
    const bool gone =
        unused ||
        (suspect && ::access(fmt::format("{}/{}", proc_, process.pid).c_str(), F_OK) != 0);
    if (gone) end(process);
    if (process.space) mappings += process.space->size() / process.space.use_count();
    return gone;
  });
  if (mappings > kMaxMappingsInAll) {
    for (auto& [pid, process] : processes_) {
      if (process->idle_sweeps > 2 || mappings > 2 * kMaxMappingsInAll) process->space.reset();
    }
  }
  absl::erase_if(files_, [&](const auto& entry) {
    const FileRef file = entry.second.file.lock();
    if (file && file->rewritten_at()) distrust();
    return !file || file->rewritten_at();
  });
}

}  // namespace lw
