#include "naming/open.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <functional>

#include "process/task_change.h"

namespace lw::naming {
namespace {

constexpr size_t kMaxMapsBytes = 16 << 20;

// These two give O_PATH descriptors, for which no driver runs and no FIFO waits.
Fd locate(const std::string& path) {
  return Fd(::open(path.c_str(), O_PATH | O_CLOEXEC));
}

Fd locate_in(const Fd& root, const std::string& path, uint64_t flags = 0) {
  return locate_under(root, path, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS, flags);
}

Result<struct stat> regular_status(const Fd& place, const std::string& path) {
  struct stat status{};
  if (!place || ::fstat(place.get(), &status) != 0) return system_error("cannot open " + path);
  if (!S_ISREG(status.st_mode)) return Error{path + " is not a regular file"};
  return status;
}

// O_NONBLOCK, or a lease on the file would hold us.
Result<Fd> reopen(const Fd& place, const std::string& path) {
  Fd fd(::open(fmt::format("/proc/self/fd/{}", place.get()).c_str(),
               O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!fd) return system_error("cannot open " + path);
  return fd;
}

long file_system(const Fd& place) {
  struct statfs about{};
  return ::fstatfs(place.get(), &about) == 0 ? about.f_type : 0;
}

Result<Fd> reopen_elf(const Fd& place, const std::string& path) {
  // Reading some files of /proc and /sys has effects. Those have no size.
  if (LW_TRY(regular_status(place, path)).st_size < static_cast<off_t>(sizeof(Elf32_Ehdr)) ||
      file_system(place) == SYSFS_MAGIC || file_system(place) == PROC_SUPER_MAGIC) {
    return Error{path + " is not an ELF file"};
  }
  // The child chooses the path, and must not be able to read just any file through us.
  Fd fd = LW_TRY(reopen(place, path));
  std::string magic(SELFMAG, '\0');
  if (::pread(fd.get(), magic.data(), SELFMAG, 0) != SELFMAG || magic != ELFMAG) {
    return Error{path + " is not an ELF file"};
  }
  return fd;
}

bool is_file(const Fd& place, const File& file) {
  const auto status = regular_status(place, file.path);
  if (!status) return false;
  if (status->st_ino == file.inode && status->st_dev == file.device) return true;
  // stat gives the device of a subvolume or a layer, and overlayfs may put the layer's number in
  // the top bits of the inode.
  const long kind = file_system(place);
  if (kind == BTRFS_SUPER_MAGIC) return status->st_ino == file.inode;
  return kind == OVERLAYFS_SUPER_MAGIC && (status->st_ino ^ file.inode) << 16 == 0;
}

Fd locate_by_mapping(const std::string& directory, const File& file) {
  const std::string maps = read_file(directory + "/maps", kMaxMapsBytes).value_or("");
  for (const absl::string_view line : absl::StrSplit(maps, '\n')) {
    const auto range = parse_maps_line({line.data(), line.size()});
    if (!range || range->inode != file.inode) continue;
    Fd place = locate(fmt::format("{}/map_files/{:x}-{:x}", directory, range->start, range->end));
    if (is_file(place, file)) return place;
  }
  return {};
}

// Word `index` of `text`, counted from the end if negative; 0 if that is no number.
uint64_t number_at(const std::string& text, int index) {
  const std::vector<std::string> words =
      absl::StrSplit(text, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  const size_t at = index < 0 ? words.size() + index : index;
  uint64_t number = 0;
  return at < words.size() && absl::SimpleAtoi(words[at], &number) ? number : 0;
}

time_t start_time(const std::string& directory) {
  constexpr int kStartAfterName = 19;
  const std::string stat = read_file(directory + "/stat").value_or("");
  const uint64_t ticks = number_at(stat.substr(stat.rfind(')') + 1), kStartAfterName);
  timespec up{};
  ::clock_gettime(CLOCK_BOOTTIME, &up);
  return ::time(nullptr) - up.tv_sec + static_cast<time_t>(ticks / ::sysconf(_SC_CLK_TCK));
}

}  // namespace

Process find_process(const Roots& roots, int pid) {
  const std::string directory = fmt::format("{}/{}", roots.proc, pid);
  const auto status = read_file(directory + "/status");
  Fd root = locate(directory + "/root");
  if (!status || !root) return {.pid = pid, .root = locate("/"), .inner_pid = pid};
  const auto inner_pid = number_at(keyed_value(*status, "NSpid").value_or(""), -1);
  return {.pid = pid,
          .found = true,
          .root = std::move(root),
          .inner_pid = inner_pid != 0 ? static_cast<int>(inner_pid) : pid,
          .owner = static_cast<uid_t>(number_at(keyed_value(*status, "Uid").value_or(""), -1)),
          .started = start_time(directory)};
}

Result<Fd> open_mapped(const Roots& roots, const Process& process, const File& file) {
  const std::string directory = fmt::format("{}/{}", roots.proc, process.pid);
  const std::function<Fd()> ways[] = {
      [&] { return locate(directory + "/exe"); },
      [&] { return locate_by_mapping(directory, file); },
      [&] { return locate_in(process.root, file.path); },
      [&] { return locate_in(locate("/"), file.path); },
      [&] { return locate_in(locate(roots.proc + "/1/root"), file.path); },
  };
  for (const auto& way : ways) {
    if (const Fd place = way(); is_file(place, file)) return reopen(place, file.path);
  }
  return Error{file.path + " is gone, replaced or out of reach"};
}

Result<Fd> open_debug_file(const Process& process, const std::string& path) {
  return reopen_elf(locate_in(process.root, path), path);
}

Result<Fd> open_elf(const std::string& path) {
  return reopen_elf(locate(path), path);
}

Result<Fd> open_perf_map(const Process& process) {
  constexpr time_t kClockSlack = 5;
  const std::string path = fmt::format("/tmp/perf-{}.map", process.inner_pid);
  // Hints are published, so they hold no pid.
  const std::string shown = "/tmp/perf-PID.map";
  const Fd place = locate_in(process.root, path, O_NOFOLLOW);
  const struct stat status = LW_TRY(regular_status(place, shown));
  if (process.found && status.st_uid != process.owner && status.st_uid != 0) {
    return Error{shown + " belongs to another user"};
  }
  if (status.st_mtime + kClockSlack < process.started) {
    return Error{shown + " is older than the process"};
  }
  return reopen(place, shown);
}

Result<Fd> open_kallsyms(const Roots& roots) {
  return open_regular(roots.proc + "/kallsyms");
}

Result<Fd> open_regular(const std::string& path) {
  const Fd place = locate(path);
  LW_TRY(regular_status(place, path));
  return reopen(place, path);
}

}  // namespace lw::naming
