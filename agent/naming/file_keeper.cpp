#include "naming/file_keeper.h"

#include <sys/stat.h>

#include <algorithm>
#include <future>
#include <span>

#include "naming/thread.h"
#include "naming/wire.h"
#include "sys/clock.h"

namespace lw::naming {
namespace {

constexpr std::chrono::seconds kPatience{5};
constexpr int kMaxWaiting = 16;
// Past this many descriptors, a question's files are opened only when its turn comes.
constexpr int kMaxHeld = 256;
constexpr size_t kMaxRemembered = 4096;

}  // namespace

std::vector<FileRef> files_of(const Question& question) {
  std::vector<FileRef> files;
  const auto add = [&](const FileRef& file) {
    if (file && file->path != kVdso && !std::ranges::contains(files, file)) files.push_back(file);
  };
  add(question.code.file);
  if (question.data.region == Region::image) add(question.data.file);
  if (question.tls_offset) add(question.program);
  if (question.stack) {
    const std::span code(question.stack->code);
    for (const Mapping& mapping : code.first(std::min(code.size(), kMaxCodeRanges))) {
      add(mapping.file);
    }
  }
  return files;
}

// Runs `open` on a thread that can be left behind.
template <typename T, typename Open>
Result<std::shared_ptr<const T>> FileKeeper::patiently(Open open) {
  const Error stuck{"its file system does not answer"};
  if (counts_->waiting >= kMaxWaiting) return stuck;
  const auto promise = std::make_shared<std::promise<Result<T>>>();
  auto future = promise->get_future();
  LW_TRY(start_detached([promise, open = std::move(open), counts = counts_] {
    ++counts->waiting;
    promise->set_value(open());
    --counts->waiting;
  }));
  if (future.wait_for(kPatience) != std::future_status::ready) return stuck;
  T opened = LW_TRY(future.get());
  ++counts_->open;
  return std::shared_ptr<const T>(new T(std::move(opened)), [counts = counts_](const T* gone) {
    delete gone;
    --counts->open;
  });
}

Result<std::shared_ptr<const Process>> FileKeeper::process(int pid) {
  if (recorded_) return std::shared_ptr<const Process>();
  {
    const std::lock_guard lock(mutex_);
    if (auto known = processes_[pid].lock()) return known;
  }
  auto found =
      LW_TRY(patiently<Process>([roots = roots_, pid] { return find_process(roots, pid); }));
  const std::lock_guard lock(mutex_);
  processes_[pid] = found;
  return found;
}

Result<SharedFd> FileKeeper::mapped(int pid, const FileRef& file) {
  {
    const std::lock_guard lock(mutex_);
    if (auto known = files_[file].lock()) return known;
    if (auto failed = failures_.find({pid, file}); failed != failures_.end()) return failed->second;
  }
  const auto owner = LW_TRY(process(pid));
  auto opened = patiently<Fd>([roots = roots_, recorded = recorded_, owner, file] {
    return recorded ? recorded->open_mapped(*file) : open_mapped(roots, *owner, *file);
  });
  const std::lock_guard lock(mutex_);
  if (opened) {
    files_[file] = *opened;
  } else {
    failures_[{pid, file}] = opened.error();
  }
  return opened;
}

Result<SharedFd> FileKeeper::debug_file(int pid, const std::string& path) {
  const auto owner = LW_TRY(process(pid));
  return patiently<Fd>([recorded = recorded_, owner, path] {
    return recorded ? recorded->open_debug_file(path) : open_debug_file(*owner, path);
  });
}

Result<SharedFd> FileKeeper::perf_map(int pid) {
  const auto owner = LW_TRY(process(pid));
  return patiently<Fd>([recorded = recorded_, owner, pid] {
    return recorded ? recorded->open_perf_map(pid) : open_perf_map(*owner);
  });
}

Result<SharedFd> FileKeeper::kallsyms() {
  return patiently<Fd>([roots = roots_, recorded = recorded_] {
    return recorded ? recorded->open_kallsyms() : open_kallsyms(roots);
  });
}

FileKeeper::Hold FileKeeper::hold(const Question& question) {
  Hold held;
  if (counts_->open >= kMaxHeld) return held;
  held.push_back(process(question.pid).value_or(nullptr));
  for (const FileRef& file : files_of(question)) {
    if (counts_->open < kMaxHeld) held.push_back(mapped(question.pid, file).value_or(nullptr));
  }
  const std::lock_guard lock(mutex_);
  if (processes_.size() + files_.size() + failures_.size() > kMaxRemembered) {
    const auto expired = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(processes_, expired);
    std::erase_if(files_, expired);
    failures_.clear();
  }
  return held;
}

bool FileKeeper::is_rewritten(int pid, const FileRef& file) {
  if (!file || recorded_) return false;
  const SharedFd fd = mapped(pid, file).value_or(nullptr);
  struct stat status{};
  if (!fd || ::fstat(fd->get(), &status) != 0) return false;
  const time_t seconds = std::clamp<time_t>(status.st_mtim.tv_sec, 0, UINT32_MAX);
  const std::chrono::sys_time<Duration> written(1s * seconds + 1ns * status.st_mtim.tv_nsec);
  // A time in the future is that of another machine's clock.
  const Duration ago = std::chrono::system_clock::now() - written;
  if (written <= file->first_seen || ago < 0s) return false;
  // A file's times lag by up to one tick of the kernel.
  std::atomic_ref(file->rewritten).store((Clock::now() - ago + 10ms).time_since_epoch() / 1ns);
  return true;
}

void FileKeeper::forget() {
  const std::lock_guard lock(mutex_);
  processes_.clear();
  files_.clear();
  failures_.clear();
}

}  // namespace lw::naming
