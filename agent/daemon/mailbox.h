#pragma once

#include <sys/eventfd.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "sys/fd.h"

namespace lw {

// Lets other threads have work done on the one that samples.
class Mailbox {
 public:
  // Readable while jobs wait.
  [[nodiscard]] int fd() const { return ready_.get(); }

  // Waits until the job has run. Returns false, without running it, once the box is closed.
  bool call(const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    if (closed_) return false;
    Job job{work};
    jobs_.push_back(&job);
    ::eventfd_write(ready_.get(), 1);
    finished_.wait(lock, [&] { return job.done; });
    return true;
  }

  // For the sampling thread. After `last` the box is closed.
  void run_jobs(bool last = false) {
    std::unique_lock lock(mutex_);
    closed_ = last;
    eventfd_t ignored = 0;
    ::eventfd_read(ready_.get(), &ignored);
    for (Job* job : std::exchange(jobs_, {})) {
      job->work();
      job->done = true;
    }
    finished_.notify_all();
  }

 private:
  struct Job {
    const std::function<void()>& work;
    bool done = false;
  };

  Fd ready_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  std::condition_variable finished_;
  std::vector<Job*> jobs_;
  bool closed_ = false;
};

}  // namespace lw
