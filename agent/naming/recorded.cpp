#include "naming/recorded.h"

#include <absl/strings/escaping.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "bpf/sample.h"
#include "naming/open.h"
#include "naming/supervisor.h"

namespace lw {
namespace {

std::string cache_entry(const std::string& cache, const std::string& id) {
  if (cache.empty() || id.size() < 4) return "";
  return fmt::format("{}/.build-id/{}/{}", cache, id.substr(0, 2), id.substr(2));
}

// The marks of the kernel's start are among its first symbols.
bool has_symbol(const std::string& kallsyms, const std::string& symbol, uint64_t address) {
  const Result<Fd> file = naming::open_regular(kallsyms);
  std::string start(256 << 10, '\0');
  size_t size = 0;
  for (ssize_t got = 1; file && got > 0 && size < start.size(); size += std::max(got, 0L)) {
    got = ::read(file->get(), &start[size], start.size() - size);
  }
  return start.find(fmt::format("{:x} T {}\n", address, symbol)) != std::string::npos;
}

}  // namespace

std::string Recorded::build_id_of(const File& file) const {
  if (!file.build_id.empty()) return file.build_id;
  const auto known = build_ids.find(file.path);
  return known == build_ids.end() ? "" : known->second;
}

Result<Fd> Recorded::open_mapped(const File& file) const {
  const std::string id = build_id_of(file);
  if (const std::string entry = cache_entry(cache, id); !entry.empty()) {
    // Before perf 4.8, the entry was the file itself.
    for (const std::string& path : {entry + "/elf", entry}) {
      if (Result<Fd> cached = naming::open_elf(path)) return cached;
    }
  }
  Result<Fd> fd = naming::open_elf(symfs + file.path);
  if (!fd) {
    return Error{fd.error().message +
                 ". Give --symfs a folder with the recorded machine's files, or unpack its `perf "
                 "archive` into ~/.debug"};
  }
  if (!id.empty() || !symfs.empty()) return fd;
  // A linker's new file often gets the inode of the old.
  struct stat status{};
  if (::fstat(fd->get(), &status) == 0 && status.st_ino == file.inode &&
      status.st_ctime <= written) {
    return fd;
  }
  return Error{"the recording has no build id for " + file.path +
               ", and this may be another file. To use it anyway, give --symfs /"};
}

Result<Fd> Recorded::open_debug_file(const std::string& path) const {
  Result<Fd> fd = naming::open_elf(symfs + path);
  // The reader checks that a debug file belongs to its binary, wherever it is from.
  absl::string_view id = path;
  if (!fd && absl::ConsumePrefix(&id, "/usr/lib/debug") && absl::ConsumeSuffix(&id, ".debug")) {
    fd = naming::open_elf(cache + std::string(id) + "/debug");
  }
  return fd ? std::move(fd) : naming::open_elf(path);
}

Result<Fd> Recorded::open_perf_map(int pid) const {
  Result<Fd> fd = naming::open_regular(fmt::format("{}/tmp/perf-{}.map", symfs, pid));
  if (!fd) return system_error("cannot open " + symfs + "/tmp/perf-PID.map", fd.error().code);
  return fd;
}

Result<Fd> Recorded::open_kallsyms() const {
  const std::string id = build_id_of({.path = "[kernel.kallsyms]"});
  const std::string notes = read_file("/sys/kernel/notes").value_or("");
  const bool is_running = absl::BytesToHexString(notes).find(id) != std::string::npos;
  const std::string cached = cache_entry(cache, id);
  for (const std::string& path : {std::string(is_running ? "/proc/kallsyms" : ""),
                                  cached.empty() ? "" : cached + "/kallsyms"}) {
    if (!id.empty() && has_symbol(path, kernel_symbol, kernel_address)) {
      return naming::open_regular(path);
    }
  }
  return Error{
      "neither /proc/kallsyms nor perf's build-id cache has the recorded kernel's symbols at "
      "their recorded addresses"};
}

std::optional<Names> Recorded::without_files(const Question& question) const {
  using Need = naming::Note::Kind;
  Names names;
  const auto can_open = [&](Need need, const FileRef& file, std::optional<int> pid) {
    const auto [known, is_new] = hints_.try_emplace({file, pid});
    if (is_new) {
      const Result<Fd> fd = file ? open_mapped(*file) : pid ? open_perf_map(*pid) : open_kallsyms();
      if (!fd) known->second = naming::hint_for(need, fd.error());
    }
    names.hints.push_back(known->second);
    return known->second.empty();
  };
  const CodePlace& code = question.code;
  const DataPlace& data = question.data;
  const bool in_kernel = !code.file && lw_is_kernel(code.offset);
  if ((code.file && can_open(Need::need_mapped, code.file, {})) ||
      (data.region == Region::image && can_open(Need::need_mapped, data.file, {})) ||
      ((in_kernel || data.region == Region::kernel) && can_open(Need::need_kallsyms, {}, {})) ||
      (!code.file && !in_kernel && can_open(Need::need_perf_map, {}, question.pid))) {
    return std::nullopt;
  }
  if (in_kernel) names.site.module = "[kernel]";
  return names;
}

}  // namespace lw
