#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "naming/namer.h"
#include "naming/open.h"

namespace lw::naming {

using SharedFd = std::shared_ptr<const Fd>;

// The distinct files that a question refers to; a FileId is an index into them.
std::vector<FileRef> files_of(const Question& question);

// Opens files for any thread, gives up on a file system that does not answer, and shares each
// descriptor for as long as somebody holds it.
class FileKeeper {
 public:
  using Hold = std::vector<std::shared_ptr<const void>>;

  explicit FileKeeper(Roots roots, std::shared_ptr<const Recorded> recorded = nullptr)
      : roots_(std::move(roots)), recorded_(std::move(recorded)) {}

  // Null for a live run.
  [[nodiscard]] const Recorded* recorded() const { return recorded_.get(); }

  // Keeps what the question will need within reach, even if its process exits.
  Hold hold(const Question& question);

  Result<SharedFd> mapped(int pid, const FileRef& file);
  Result<SharedFd> debug_file(int pid, const std::string& path);
  Result<SharedFd> perf_map(int pid);
  Result<SharedFd> kallsyms();

  // Whether the file has been written since it was mapped, which is then noted in it.
  bool is_rewritten(int pid, const FileRef& file);

  // Drops what is remembered about files and failures.
  void forget();

 private:
  Result<std::shared_ptr<const Process>> process(int pid);
  template <typename T, typename Open>
  Result<std::shared_ptr<const T>> patiently(Open open);

  struct Counts {
    std::atomic<int> open = 0;
    std::atomic<int> waiting = 0;
  };

  const Roots roots_;
  const std::shared_ptr<const Recorded> recorded_;
  const std::shared_ptr<Counts> counts_ = std::make_shared<Counts>();
  std::mutex mutex_;
  std::map<int, std::weak_ptr<const Process>> processes_;
  std::map<FileRef, std::weak_ptr<const Fd>> files_;
  std::map<std::pair<int, FileRef>, Error> failures_;
};

}  // namespace lw::naming
