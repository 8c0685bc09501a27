#include "sys/files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <memory>

namespace lw {

Result<std::string> read_file(const std::string& path, size_t limit) {
  const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return system_error("cannot open " + path);
  return read_all(fd.get(), path, limit);
}

Result<std::string> read_all(int fd, const std::string& name, size_t limit) {
  std::string text;
  std::array<char, 16384> chunk;
  while (text.size() <= limit) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fd, chunk.data(), chunk.size()));
    if (got < 0) return system_error("cannot read " + name);
    if (got == 0) return text;
    text.append(chunk.data(), got);
  }
  return system_error("cannot read " + name, EFBIG);
}

Result<std::string> read_settings(const std::string& path, size_t limit) {
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    return Error{path + " is not a regular file"};
  }
  std::string text = LW_TRY(read_file(path, limit));
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

std::optional<std::string> read_value(const std::string& path) {
  auto text = read_file(path);
  if (!text) return std::nullopt;
  absl::StripAsciiWhitespace(&*text);
  return std::move(*text);
}

std::optional<long> read_number(const std::string& path) {
  long number = 0;
  if (!absl::SimpleAtoi(read_value(path).value_or(""), &number)) return std::nullopt;
  return number;
}

std::optional<uint64_t> sample_rate_limit(const Roots& roots) {
  const auto limit = read_number(roots.proc + "/sys/kernel/perf_event_max_sample_rate");
  return limit > 0 ? std::optional<uint64_t>(*limit) : std::nullopt;
}

uint64_t pid_namespace(const Roots& roots) {
  struct stat status{};
  ::stat((roots.proc + "/self/ns/pid").c_str(), &status);
  return status.st_ino;
}

std::optional<std::string> keyed_value(std::string_view text, std::string_view key) {
  for (const absl::string_view line :
       absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    const size_t colon = line.find(':');
    if (colon != absl::string_view::npos && absl::StripAsciiWhitespace(line.substr(0, colon)) ==
                                                absl::string_view(key.data(), key.size())) {
      return std::string(absl::StripAsciiWhitespace(line.substr(colon + 1)));
    }
  }
  return std::nullopt;
}

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), ::closedir);
  if (!directory) return names;
  while (const dirent* entry = ::readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::vector<int> list_numbers(const std::string& path) {
  std::vector<int> numbers;
  for (const std::string& name : list_directory(path)) {
    if (int number = 0; absl::SimpleAtoi(name, &number)) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

Fd locate_under(const Fd& folder, const std::string& path, uint64_t resolve, uint64_t flags) {
  open_how how{.flags = O_PATH | O_CLOEXEC | flags, .resolve = resolve};
  long fd = -1;
  // EAGAIN: a rename or a mount, anywhere, raced with a "..".
  for (int tries = 0; tries < 8; ++tries) {
    fd = ::syscall(SYS_openat2, folder.get(), path.c_str(), &how, sizeof how);
    if (fd >= 0 || errno != EAGAIN) break;
  }
  return Fd(static_cast<int>(fd));
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t wrote = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
    if (wrote < 0) return system_error("cannot write");
    bytes.remove_prefix(wrote);
  }
  return {};
}

}  // namespace lw
