#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>

#include "naming/child_process.h"
#include "naming/file_keeper.h"
#include "naming/namer.h"
#include "naming/wire.h"
#include "sys/clock.h"

namespace lw::naming {

// An answer with no names, and why.
Names unnamed(const std::string& reason);
// What the user can do about a need that was not met. It may be empty.
std::string hint_for(Note::Kind need, const Error& error);

// What other threads tell a Supervisor.
struct Orders {
  std::atomic<bool> stopping = false;
  std::atomic<Time> awaited_until{};  // somebody waits for the answers
};

// Puts questions to the child, one at a time: starts it, hands it files, holds it to its limits
// and keeps from it the files that have killed it. For one thread.
class Supervisor {
 public:
  Supervisor(FileKeeper& files, NamerLimits limits, const Orders& orders)
      : files_(files), limits_(limits), orders_(orders) {}

  Names look_up(const Question& question);
  // For when no question has come for a while. Returns whether the child is gone.
  bool rest();

 private:
  using FileKey = std::pair<uint64_t, uint64_t>;  // device and inode
  struct Attempt;
  struct Strikes {
    int count = 0;
    bool slow = false;
    Time last;
  };

  [[nodiscard]] int niceness() const;
  Result<> start_child();
  std::optional<Names> converse(Attempt& attempt);
  std::optional<Note> next_note(Attempt& attempt);
  bool grant(const Note& need, Attempt& attempt);
  Result<SharedFd> open_mapped(Attempt& attempt, Grant& grant);
  Result<SharedFd> download(const std::string& build_id);

  FileKeeper& files_;
  const NamerLimits limits_;
  const Orders& orders_;
  std::unique_ptr<ChildProcess> child_;
  Time born_;
  std::optional<Time> last_asked_;
  bool was_missed_ = false;
  std::map<FileKey, Strikes> strikes_;
  Error start_failure_;
  Time next_start_;
  Time next_download_;
};

}  // namespace lw::naming
