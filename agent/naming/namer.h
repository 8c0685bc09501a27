#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "naming/names.h"
#include "naming/recorded.h"
#include "process/place.h"
#include "sys/files.h"

namespace lw {

// A thread's user stack, taken at a watchpoint trap: just after the access.
struct Stack {
  // rax rcx rdx rbx rsp rbp rsi rdi r8..r15, then rip, which is past the accessing instruction.
  std::array<uint64_t, 17> registers{};
  std::vector<uint8_t> bytes;  // from rsp up, at most 4 KiB
  std::vector<Mapping> code;   // the executable mappings of the process
};

// One access to name.
struct Question {
  int pid = 0;           // through which files are reached; it may have exited
  FileRef program;       // the process's main executable, if known
  CodePlace code;        // the first byte of the accessing instruction
  DataPlace data;        // the first byte accessed
  uint64_t address = 0;  // that byte's address in the process
  unsigned size = 0;     // 0 if unknown
  // The address minus a thread pointer of the process, where it lies just below one.
  std::optional<int64_t> tls_offset;
  std::optional<Stack> stack;
  bool code_only = false;
  // Asks only where these globals lie in the file of `data`, or in the kernel.
  std::vector<std::string> symbols;
};

struct NamerLimits {
  // For one question. The child has a low priority, so on a busy machine it waits a lot.
  std::chrono::milliseconds cpu_time{30'000};
  std::chrono::milliseconds wall_time{300'000};
  // The child unloads no file, so it is replaced. It first lives for this long, and for so many
  // times its CPU time, which its successor may have to spend again.
  std::chrono::milliseconds life_time{60'000};
  int payback = 200;
  // It exits once idle for so long, unless it is small and the last one was soon missed.
  std::chrono::milliseconds idle_time{5'000};
  uint64_t small_bytes = 24 << 20;  // resident
};

// Names code and data on a thread of its own, which has a confined child process parse the files.
class Namer {
 public:
  explicit Namer(Roots roots, NamerLimits limits = {},
                 std::shared_ptr<const Recorded> recorded = nullptr);
  // Returns promptly, whatever the child is doing.
  ~Namer();

  // Never blocks. The future always gets a value, if only an empty one with a hint.
  // Answers about JIT code are never reused: ask again once the runtime has written its map.
  std::shared_future<Names> ask(Question question);
  // Says that somebody waits. For the next second the child has our own priority, as it always has
  // for a recording.
  void hurry();

 private:
  class Worker;
  std::shared_ptr<Worker> worker_;
};

// main() calls this first: if this process is the naming child, it serves and does not return.
void become_naming_child_if_asked(int argc, char** argv);

}  // namespace lw
