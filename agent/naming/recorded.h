#pragma once

#include <ctime>
#include <map>
#include <optional>
#include <string>

#include "naming/names.h"
#include "process/place.h"
#include "sys/fd.h"

namespace lw {

struct Question;

// Where the files of a recording are. Its process ids mean nothing on this machine.
struct Recorded {
  std::string symfs;                             // stands in for the root, if not empty
  std::string cache;                             // perf's build-id cache
  std::map<std::string, std::string> build_ids;  // by path
  time_t written = 0;
  std::string kernel_symbol;  // one that tells where the kernel was loaded
  uint64_t kernel_address = 0;

  // Empty if the recording has none. Whoever parses the file must compare it.
  [[nodiscard]] std::string build_id_of(const File& file) const;

  [[nodiscard]] Result<Fd> open_mapped(const File& file) const;
  [[nodiscard]] Result<Fd> open_debug_file(const std::string& path) const;
  [[nodiscard]] Result<Fd> open_perf_map(int pid) const;
  [[nodiscard]] Result<Fd> open_kallsyms() const;

  // A recording often comes without its binaries. If the question's are all missing, this is the
  // answer, which takes no child process. For one thread at a time.
  [[nodiscard]] std::optional<Names> without_files(const Question& question) const;

 private:
  // Why a file cannot be had; empty if it can. JIT code's goes by the pid, the kernel's by nothing.
  mutable std::map<std::pair<FileRef, std::optional<int>>, std::string> hints_;
};

}  // namespace lw
