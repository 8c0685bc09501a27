#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sys/fd.h"
#include "sys/result.h"

namespace lw {

// Where /sys and /proc are, and the host's / for the files of container runtimes.
struct Roots {
  std::string sys = "/sys";
  std::string proc = "/proc";
  std::string host;
};

// The whole of a file, or EFBIG once it has given more than `limit` bytes.
Result<std::string> read_file(const std::string& path, size_t limit = 1 << 20);
Result<std::string> read_all(int fd, const std::string& name, size_t limit);
// A file that a user wrote, without its byte order mark. It must be regular: a pipe could be read
// only once, and might keep us waiting.
Result<std::string> read_settings(const std::string& path, size_t limit);

// A one-value file of /sys or /proc, without the white space around it.
std::optional<std::string> read_value(const std::string& path);
std::optional<long> read_number(const std::string& path);

// kernel.perf_event_max_sample_rate, if it can be read.
std::optional<uint64_t> sample_rate_limit(const Roots& roots);
// The inode that stands for our own; 0 if it cannot be read.
uint64_t pid_namespace(const Roots& roots);

// The value after "`key`:" in text shaped like /proc/PID/status or /proc/cpuinfo.
std::optional<std::string> keyed_value(std::string_view text, std::string_view key);

// The sorted names in a directory; none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);
// Those names that are numbers: the processes of /proc, the threads of /proc/PID/task.
std::vector<int> list_numbers(const std::string& path);

// An O_PATH descriptor, for which no driver runs and no FIFO waits. `resolve` is openat2's.
Fd locate_under(const Fd& folder, const std::string& path, uint64_t resolve, uint64_t flags = 0);

inline std::string base_name(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

Result<> write_all(int fd, std::string_view bytes);

}  // namespace lw
