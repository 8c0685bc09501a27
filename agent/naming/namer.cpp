#include "naming/namer.h"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include "bpf/sample.h"
#include "naming/child/serve.h"
#include "naming/supervisor.h"
#include "naming/thread.h"

namespace lw {
namespace {

using naming::unnamed;

constexpr size_t kMaxWaiting = 8192;
constexpr size_t kMaxAnswers = 4096;
constexpr size_t kMaxRecentFiles = 128;
constexpr std::chrono::milliseconds kStopPatience{250};
constexpr Duration kHurry = 1s;

// All that an answer depends on. The name of a heap object comes from the code alone.
using Key = std::tuple<FileRef, uint64_t, Region, FileRef, uint64_t, unsigned, FileRef, int64_t>;

std::optional<Key> key_of(const Question& question) {
  const bool jit = !question.code.file && !lw_is_kernel(question.code.offset);
  if (question.stack || jit || question.code_only || !question.symbols.empty()) return std::nullopt;
  const DataPlace& data = question.data;
  const bool by_address = data.region == Region::image || data.region == Region::kernel;
  return Key(question.code.file, question.code.offset, data.region,
             by_address ? data.file : nullptr, by_address ? data.offset : 0, question.size,
             question.tls_offset ? question.program : nullptr, question.tls_offset.value_or(0));
}

}  // namespace

// A question passes two threads. The first opens its files at once, while its process is likely
// to be there; the second waits for the child. Both keep this object alive, so that the Namer
// need not wait for a thread that a file system holds.
class Namer::Worker : public std::enable_shared_from_this<Worker> {
 public:
  Worker(Roots roots, NamerLimits limits, std::shared_ptr<const Recorded> recorded)
      : limits_(limits), files_(std::move(roots), std::move(recorded)) {
    if (files_.recorded()) hurry_until(Time::max());
  }

  void hurry_until(Time time) { orders_.awaited_until = time; }

  std::shared_future<Names> ask(Question question) {
    const std::lock_guard lock(mutex_);
    const std::optional<Key> key = key_of(question);
    if (const auto known = key ? answers_.find(*key) : answers_.end(); known != answers_.end()) {
      return known->second;
    }
    const auto job = std::make_shared<Job>(std::move(question));
    std::shared_future<Names> answer = job->promise.get_future();
    if (const FileRef& code = job->question.code.file; code && code->path == kVdso) {
      job->promise.set_value({.site = {.module = kVdso}});
      return answer;
    }
    if (auto names =
            files_.recorded() ? files_.recorded()->without_files(job->question) : std::nullopt) {
      job->promise.set_value(std::move(*names));
      return answer;
    }
    if (const Result<> room = make_room(); !room) {
      job->promise.set_value(unnamed(room.error().message));
      return answer;
    }
    if (answers_.size() >= kMaxAnswers) answers_.clear();
    if (key) answers_.emplace(*key, answer);
    unanswered_.insert(job);
    to_open_.push_back(job);
    changed_.notify_all();
    return answer;
  }

  void stop() {
    std::unique_lock lock(mutex_);
    orders_.stopping = true;
    for (const JobRef& job : unanswered_) job->promise.set_value(unnamed("naming was cut short"));
    unanswered_.clear();
    changed_.notify_all();
    changed_.wait_for(lock, kStopPatience, [&] { return threads_ == 0; });
  }

 private:
  struct Job {
    explicit Job(Question asked) : question(std::move(asked)) {}
    Question question;
    std::promise<Names> promise;
    naming::FileKeeper::Hold hold;
  };
  using JobRef = std::shared_ptr<Job>;

  Result<> make_room() {
    if (unanswered_.size() >= kMaxWaiting) return Error{"too many were asked for at once"};
    constexpr std::array kLoops = {&Worker::open_files, &Worker::look_up};
    for (; threads_ < kLoops.size(); ++threads_) {
      LW_TRY(naming::start_detached([self = shared_from_this(), loop = kLoops[threads_]] {
        (*self.*loop)();
        const std::lock_guard lock(self->mutex_);
        --self->threads_;
        self->changed_.notify_all();
      }));
    }
    return {};
  }

  // Null once stopping, or after `patience`.
  JobRef take(std::deque<JobRef>& queue, std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience, [&] { return orders_.stopping || !queue.empty(); });
    if (orders_.stopping || queue.empty()) return nullptr;
    JobRef job = std::move(queue.front());
    queue.pop_front();
    return job;
  }

  void open_files() {
    while (!orders_.stopping) {
      JobRef job = take(to_open_, std::chrono::hours(1));
      if (!job) continue;
      job->hold = files_.hold(job->question);
      const std::lock_guard lock(mutex_);
      to_look_up_.push_back(std::move(job));
      changed_.notify_all();
    }
  }

  void look_up() {
    naming::Supervisor supervisor(files_, limits_, orders_);
    // The last questions about a process come after it has exited, and its files may go with it.
    std::set<std::shared_ptr<const void>> recent;
    for (bool idle = true; !orders_.stopping;) {
      const JobRef job = take(to_look_up_, idle ? std::chrono::hours(1) : limits_.idle_time);
      idle = !job && supervisor.rest();
      if (!job) {
        recent.clear();
        const std::lock_guard lock(mutex_);
        answers_.clear();
        if (unanswered_.empty()) files_.forget();
        continue;
      }
      Names names = supervisor.look_up(job->question);
      const Question& about = job->question;
      if (files_.is_rewritten(about.pid, about.code.file) ||
          (!names.data.variable.empty() && files_.is_rewritten(about.pid, about.data.file))) {
        names = unnamed("a program or library was overwritten after it ran");
      }
      if (recent.size() > kMaxRecentFiles) recent.clear();
      recent.insert(job->hold.begin(), job->hold.end());
      job->hold.clear();
      const std::lock_guard lock(mutex_);
      if (unanswered_.erase(job) != 0) job->promise.set_value(std::move(names));
    }
  }

  const NamerLimits limits_;
  naming::FileKeeper files_;
  naming::Orders orders_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t threads_ = 0;
  std::deque<JobRef> to_open_;
  std::deque<JobRef> to_look_up_;
  std::set<JobRef> unanswered_;
  std::map<Key, std::shared_future<Names>> answers_;
};

Namer::Namer(Roots roots, NamerLimits limits, std::shared_ptr<const Recorded> recorded)
    : worker_(std::make_shared<Worker>(std::move(roots), limits, std::move(recorded))) {}

Namer::~Namer() {
  worker_->stop();
}

std::shared_future<Names> Namer::ask(Question question) {
  return worker_->ask(std::move(question));
}

void Namer::hurry() {
  worker_->hurry_until(Clock::now() + kHurry);
}

void become_naming_child_if_asked(int argc, char** argv) {
  const std::string_view flag = argc > 1 ? argv[1] : "";
  if (argc == 3 && flag == naming::kChildFlag)
    naming::serve(int(std::strtol(argv[2], nullptr, 10)));
  if (argc == 3 && flag == naming::kDownloadFlag) naming::download(argv[2]);
  naming::allow_children();
}

}  // namespace lw
