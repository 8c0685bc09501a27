#include "cli/output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <tuple>

#include "cli/input.h"
#include "exporters/html.h"
#include "exporters/json.h"
#include "exporters/text.h"
#include "exporters/untrusted.h"
#include "sys/files.h"
#include "sys/spelling.h"
#include "sys/waiter.h"

namespace lw::cli {
namespace {

// A new file goes to whoever typed sudo, if they could have made it themselves.
void hand_to_sudoer(const Fd& file, const std::string& path) {
  const auto id = [](const char* name) { return parse_number(std::getenv(name) ?: ""); };
  const auto user = id("SUDO_UID");
  struct stat folder{};
  if (!user || ::stat((std::filesystem::path(path).parent_path() / ".").c_str(), &folder) != 0)
    return;
  if (folder.st_uid != *user && !(folder.st_mode & S_IWOTH)) return;
  std::ignore = ::fchown(file.get(), *user, id("SUDO_GID").value_or(-1));
}

// Whether the path stands for a descriptor, as /dev/stderr does. One in /proc/PID/root does not.
bool is_redirection(const std::filesystem::path& path) {
  const Fd folder(::open((path.parent_path() / ".").c_str(), O_PATH | O_CLOEXEC));
  return !locate_under(folder, path.filename(), RESOLVE_NO_MAGICLINKS) && errno == ELOOP;
}

}  // namespace

void tell(std::string_view text) {
  (void)write_all(STDERR_FILENO, fmt::format("linewatch: {}\n", harmless(text)));
}

std::function<bool()> until_signal(int signals) {
  return [signals, due = ::isatty(STDERR_FILENO) ? Clock::now() + 2s : Time::max()] mutable {
    if (Clock::now() >= due) {
      tell("reading debug information; Ctrl-C prints the report without the missing names");
      due = Time::max();
    }
    return wait_for_input(signals, {});
  };
}

Result<Output> Output::open(const Arguments& arguments) {
  Output output;
  output.format_ = arguments.format;
  if (arguments.baseline) {
    const InputFile file = LW_TRY(open_input(*arguments.baseline));
    output.baseline_ = LW_TRY(read_report(file));
  }
  if (arguments.output.value_or("-") == "-") return output;

  output.path_ = *arguments.output;
  output.appends_ = is_redirection(output.path_);
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (output.appends_ ? O_APPEND : 0);
  output.file_ = Fd(::open(output.path_.c_str(), flags | O_EXCL, 0600));
  output.remove_ = bool(output.file_);
  if (output.file_) hand_to_sudoer(output.file_, output.path_);
  if (!output.file_) output.file_ = Fd(::open(output.path_.c_str(), flags, 0600));
  if (output.file_) return output;
  Error error = system_error("cannot write " + output.path_);
  error.fix = "Give -o a file in a directory that exists and can be written";
  return error;
}

Output::~Output() {
  if (file_ && remove_) ::unlink(path_.c_str());
}

Result<> Output::write_file(std::string_view text) {
  struct stat status{};
  const bool regular = !appends_ && ::fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode);
  // On a full disk this fails while the old content is still whole.
  if (regular && ::fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, 0, off_t(text.size())) != 0 &&
      (errno == ENOSPC || errno == EDQUOT)) {
    return system_error("cannot write");
  }
  if (regular) ::fchmod(file_.get(), status.st_mode & 0700);  // a report has addresses
  LW_TRY(write_all(file_.get(), text));
  if (regular && ::ftruncate(file_.get(), off_t(text.size())) != 0) {
    return system_error("cannot write");
  }
  remove_ = false;
  return {};
}

Result<> Output::write(const snapshot::Snapshot& snapshot) {
  std::optional<Comparison> comparison;
  if (baseline_) comparison = compare(*baseline_, snapshot);
  const auto render = format_ == "json"   ? render_json
                      : format_ == "html" ? render_html
                                          : render_text;
  const std::string text = render(snapshot, comparison ? &*comparison : nullptr);

  std::signal(SIGPIPE, SIG_IGN);  // only now, since a command that we run would inherit it
  const Result<> written = file_ ? write_file(text) : write_all(STDOUT_FILENO, text);
  if (written) return {};
  Error error = system_error("cannot write the report to " + (file_ ? path_ : "standard output"),
                             written.error().code);
  // A profile may have taken long, and cannot be had again.
  if (file_ && write_all(STDOUT_FILENO, text)) error.fix = "It went to standard output instead";
  return error;
}

}  // namespace lw::cli
