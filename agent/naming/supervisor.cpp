#include "naming/supervisor.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "naming/packet.h"
#include "sys/files.h"

namespace lw::naming {
namespace {

constexpr auto kTick = 50ms;
constexpr auto kStartPause = 30s;
constexpr auto kDownloadTime = 120s;
constexpr auto kDownloadPause = 10min;
constexpr auto kStrikeLife = 1h;
constexpr int kLowPriority = 10;
constexpr int kMaxAttempts = 4;
constexpr int kMaxNeeds = 4096;
constexpr size_t kMaxStruckFiles = 1024;

Request request_for(const Question& question, const std::vector<FileRef>& files) {
  const auto id = [&](const FileRef& file) {
    const auto found = std::ranges::find(files, file);
    return found == files.end() ? kNoFile : static_cast<FileId>(found - files.begin());
  };
  Request request{.program = id(question.program),
                  .code_file = id(question.code.file),
                  .code_offset = question.code.offset,
                  .region = question.data.region,
                  .data_file = id(question.data.file),
                  .data_offset = question.data.offset,
                  .address = question.address,
                  .size = question.size,
                  .tls_offset = question.tls_offset.value_or(0),
                  .code_only = question.code_only,
                  .symbols = question.symbols};
  if (const auto& stack = question.stack) {
    request.registers = stack->registers;
    request.stack.assign(stack->bytes.begin(), stack->bytes.end());
    request.stack.resize(std::min(request.stack.size(), kMaxStackBytes));
    for (const Mapping& mapping : stack->code) {
      if (request.code.size() == kMaxCodeRanges) break;
      request.code.push_back({mapping.start, mapping.end, mapping.offset, id(mapping.file)});
    }
  }
  return request;
}

}  // namespace

std::string hint_for(Note::Kind need, const Error& error) {
  switch (need) {
    case Note::Kind::need_mapped:
      return "Some names are missing: " + error.message + ".";
    case Note::Kind::need_kallsyms:
      return "Kernel names are missing: " + error.message + ".";
    case Note::Kind::need_perf_map:
      return "JIT code has no names: " + error.message +
             ". Have the runtime write that file (Java: jcmd PID Compiler.perfmap; Node.js: "
             "--perf-basic-prof; .NET: DOTNET_PerfMapEnabled=1).";
    default:
      return {};
  }
}

struct Supervisor::Attempt {
  int pid = 0;
  std::vector<FileRef> files;
  Time deadline;
  std::chrono::nanoseconds cpu_deadline{};
  bool is_greeting = false;  // the child loads at our priority, and then sets its own
  FileRef reading;
  bool timed_out = false;
  std::vector<std::string> hints;

  void hint(const std::string& text) {
    if (!text.empty() && std::ranges::find(hints, text) == hints.end()) hints.push_back(text);
  }
  // Kernel symbols and JIT maps have no File, and count as one for each process.
  [[nodiscard]] FileKey suspect() const {
    return reading ? FileKey(reading->device, reading->inode) : FileKey(~0ULL, pid);
  }
};

Names unnamed(const std::string& reason) {
  return {.hints = {"Some names are missing: " + reason + "."}};
}

Names Supervisor::look_up(const Question& question) {
  std::erase_if(strikes_, [&](const auto& entry) {
    return Clock::now() - entry.second.last > kStrikeLife || strikes_.size() > kMaxStruckFiles;
  });
  const auto age = Clock::now() - born_;
  if (child_ && age > limits_.life_time && age > limits_.payback * child_->cpu_time()) {
    child_.reset();
  }
  const auto before = std::exchange(last_asked_, Clock::now());
  if (!child_) was_missed_ = before && *last_asked_ - *before < limits_.life_time;
  const std::vector<FileRef> files = files_of(question);
  const std::string request = encode(request_for(question, files));
  for (int tries = 0; tries < kMaxAttempts && !orders_.stopping; ++tries) {
    const bool fresh = !child_;
    if (auto started = start_child(); !started) return unnamed(started.error().message);
    Attempt attempt{.pid = question.pid,
                    .files = files,
                    .deadline = Clock::now() + limits_.wall_time,
                    .cpu_deadline = child_->cpu_time() + limits_.cpu_time};
    if (auto names = send_packet(child_->socket(), request) ? converse(attempt) : std::nullopt) {
      names->hints.insert(names->hints.begin(), attempt.hints.begin(), attempt.hints.end());
      tame(*names);
      return std::move(*names);
    }
    child_.reset();
    // A child that has served before may have died of what earlier files left in it.
    if (!fresh && !attempt.timed_out) continue;
    Strikes& strikes = strikes_[attempt.suspect()];
    strikes = {strikes.count + 1, attempt.timed_out, Clock::now()};
    if (strikes.count > 2) {
      start_failure_ = {"the naming process keeps failing"};
      next_start_ = Clock::now() + kStartPause;
    }
  }
  return unnamed("the naming process failed");
}

// Starting a child costs more than most questions do, and those may trickle in for hours.
bool Supervisor::rest() {
  const bool stays = child_ && was_missed_ && Clock::now() - born_ < limits_.life_time &&
                     child_->resident_bytes() <= limits_.small_bytes;
  if (!stays) child_.reset();
  return !stays;
}

// The low priority spares what is watched. But it gets a tenth of a CPU that has one busy thread,
// and a fiftieth of one that has five, which is no way to serve somebody who waits.
int Supervisor::niceness() const {
  const int own = ::getpriority(PRIO_PROCESS, 0);
  return Clock::now() < orders_.awaited_until.load() ? own : std::max(own, kLowPriority);
}

Result<> Supervisor::start_child() {
  if (child_) return {};
  if (Clock::now() < next_start_) return start_failure_;
  auto started = ChildProcess::start({kChildFlag, std::to_string(niceness())}, {});
  std::string problem = started ? "it did not answer" : started.error().message;
  if (started) {
    child_ = std::move(*started);
    born_ = Clock::now();
    Attempt greeting{
        .deadline = Clock::now() + kStartPause, .cpu_deadline = kStartPause, .is_greeting = true};
    if (const auto note = next_note(greeting)) problem = tamed(note->text);
  }
  if (problem.empty()) return {};
  child_.reset();
  next_start_ = Clock::now() + kStartPause;
  start_failure_ = {"the naming process cannot start: " + problem};
  return start_failure_;
}

std::optional<Note> Supervisor::next_note(Attempt& attempt) {
  while (!orders_.stopping) {
    if (!attempt.is_greeting) child_->set_niceness(niceness());
    const bool readable = child_->readable(kTick);
    attempt.timed_out =
        Clock::now() > attempt.deadline || child_->cpu_time() > attempt.cpu_deadline;
    if (attempt.timed_out) break;
    if (readable) return decode<Note>(receive_packet(child_->socket()).value_or(""));
  }
  return std::nullopt;
}

std::optional<Names> Supervisor::converse(Attempt& attempt) {
  for (int needs = 0; needs < kMaxNeeds;) {
    auto note = next_note(attempt);
    if (!note) break;
    if (note->kind == Note::Kind::answer) return std::move(note->names);
    const bool known = static_cast<size_t>(note->file) < attempt.files.size();
    attempt.reading = known ? attempt.files[note->file] : nullptr;
    if (note->kind == Note::Kind::reading) continue;
    if (!grant(*note, attempt)) break;
    ++needs;
  }
  return std::nullopt;
}

bool Supervisor::grant(const Note& need, Attempt& attempt) {
  Grant grant;
  const auto open = [&]() -> Result<SharedFd> {
    if (need.kind == Note::Kind::need_mapped) return open_mapped(attempt, grant);
    if (strikes_.contains(attempt.suspect())) return Error{"the list of symbols cannot be read"};
    switch (need.kind) {
      case Note::Kind::need_debug_file:
        return files_.debug_file(attempt.pid, need.text);
      case Note::Kind::need_download:
        return download(need.text);
      case Note::Kind::need_kallsyms:
        return files_.kallsyms();
      case Note::Kind::need_perf_map:
        return files_.perf_map(attempt.pid);
      default:
        return Error{};
    }
  };
  const auto began = Clock::now();
  const Result<SharedFd> fd = open();
  if (need.kind == Note::Kind::need_download) attempt.deadline += Clock::now() - began;
  if (!fd) attempt.hint(hint_for(need.kind, fd.error()));
  return send_packet(child_->socket(), encode(grant), fd ? (*fd)->get() : -1);
}

// After one strike a file is read without its debug information, and after two not at all.
Result<SharedFd> Supervisor::open_mapped(Attempt& attempt, Grant& grant) {
  if (!attempt.reading) return Error{"the naming process failed"};
  grant.path = attempt.reading->path;
  if (files_.recorded()) grant.build_id = files_.recorded()->build_id_of(*attempt.reading);
  if (const auto struck = strikes_.find(attempt.suspect()); struck != strikes_.end()) {
    const Error error{base_name(grant.path) + (struck->second.slow
                                                   ? " takes too long to read"
                                                   : " is corrupt, or too large to read")};
    if (struck->second.count > 1) return error;
    attempt.hint(hint_for(Note::Kind::need_mapped, error));
    grant.symbols_only = 1;
  }
  return files_.mapped(attempt.pid, attempt.reading);
}

// The confined child has no network, so another one downloads, and parses nothing of the file.
Result<SharedFd> Supervisor::download(const std::string& build_id) {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (!servers || !*servers || Clock::now() < next_download_ || build_id.size() > 128 ||
      build_id.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return Error{};
  }
  const auto downloader = LW_TRY(ChildProcess::start(
      {kDownloadFlag, build_id}, {"DEBUGINFOD_", "HOME=", "XDG_CACHE_HOME=", "http_proxy=",
                                  "https_proxy=", "HTTPS_PROXY=", "no_proxy=", "NO_PROXY="}));
  const auto deadline = Clock::now() + kDownloadTime;
  while (!downloader->readable(kTick)) {
    if (orders_.stopping || Clock::now() > deadline) {
      next_download_ = Clock::now() + kDownloadPause;
      return Error{};
    }
  }
  Fd fd;
  receive_packet(downloader->socket(), &fd);
  struct stat status{};
  if (::fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return Error{};
  return std::make_shared<const Fd>(std::move(fd));
}

}  // namespace lw::naming
