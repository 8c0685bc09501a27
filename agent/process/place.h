#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

namespace lw {

// A mapped file. There is one object for each, so equal pointers mean the same file.
struct File {
  std::string path;     // as the process saw it, without " (deleted)"; untrusted
  uint64_t device = 0;  // makedev() of what /proc/PID/maps shows, which stat may not repeat
  uint64_t inode = 0;
  std::string build_id;  // in hexadecimal, where a recording gives it in place of those two
  std::chrono::system_clock::time_point first_seen = std::chrono::system_clock::now();
  // `cp` keeps the inode. Naming notes when that happened, on the samples' clock, and the file is
  // then another one. Threads share it.
  mutable uint64_t rewritten = 0;

  [[nodiscard]] uint64_t rewritten_at() const { return std::atomic_ref(rewritten).load(); }
};
using FileRef = std::shared_ptr<const File>;

// The path of the code that the kernel maps into every process. It is no file that can be opened.
inline constexpr const char* kVdso = "[vdso]";

enum class Region : uint8_t {
  unknown,
  image,  // the data or bss of a program or library, or another privately mapped file
  heap,   // brk, or anonymous private memory
  stack,  // of the main thread; other threads' stacks look like heap
  shared,
  kernel,
};

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;  // of `start` in the file
  FileRef file;         // null for anonymous private memory
  Region region = Region::unknown;
  bool executable = false;
  bool writable = false;
};

// An instruction, in terms that outlive its process.
struct CodePlace {
  FileRef file;         // null for kernel and JIT code
  uint64_t offset = 0;  // in the file; without a file, the address

  bool operator==(const CodePlace&) const = default;
};

// A byte of data, in terms that outlive its process.
struct DataPlace {
  Region region = Region::unknown;
  FileRef file;  // image and shared only
  // image: from the start of the file's lowest mapping, so that it reaches the bss too.
  // shared: in the file. Otherwise the address.
  uint64_t offset = 0;

  bool operator==(const DataPlace&) const = default;
};

}  // namespace lw
