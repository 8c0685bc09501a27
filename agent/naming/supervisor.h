#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>

#include "naming/child_process.h"
#include "naming/file_keeper.h"
#include "naming/namer.h"
#include "naming/wire.h"

namespace lw::naming {

// An answer with no names, and why.
Names unnamed(const std::string& reason);
// What the user can do about a need that was not met. It may be empty.
std::string hint_for(Note::Kind need, const Error& error);

// Puts questions to the child, one at a time: starts it, hands it files, holds it to its limits
// and keeps from it the files that have killed it. For one thread.
class Supervisor {
 public:
  Supervisor(FileKeeper& files, NamerLimits limits, const std::atomic<bool>& stopping)
      : files_(files), limits_(limits), stopping_(stopping) {}

  Names look_up(const Question& question);
  // For when no question has come for a while. Returns whether the child is gone.
  bool rest();

 private:
  using Clock = std::chrono::steady_clock;
  using FileKey = std::pair<uint64_t, uint64_t>;  // device and inode
  struct Attempt;
  struct Strikes {
    int count = 0;
    bool slow = false;
    Clock::time_point last;
  };

  Result<> start_child();
  std::optional<Names> converse(Attempt& attempt);
  std::optional<Note> next_note(Attempt& attempt);
  bool grant(const Note& need, Attempt& attempt);
  Result<SharedFd> open_mapped(Attempt& attempt, Grant& grant);
  Result<SharedFd> download(const std::string& build_id);

  FileKeeper& files_;
  const NamerLimits limits_;
  const std::atomic<bool>& stopping_;
  std::unique_ptr<ChildProcess> child_;
  Clock::time_point born_;
  std::optional<Clock::time_point> last_asked_;
  bool was_missed_ = false;
  std::map<FileKey, Strikes> strikes_;
  Error start_failure_;
  Clock::time_point next_start_;
  Clock::time_point next_download_;
};

}  // namespace lw::naming
