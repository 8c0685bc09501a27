#include "cli/output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>

#include "exporters/html.h"
#include "exporters/json.h"
#include "exporters/text.h"
#include "exporters/untrusted.h"

namespace lw::cli {

void tell(std::string_view text) {
  (void)write_all(STDERR_FILENO, fmt::format("linewatch: {}\n", harmless(text)));
}

Result<InputFile> open_input(const std::string& path) {
  InputFile file{Fd(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)),
                 path == "-" ? "standard input" : path};
  if (file.fd) return file;
  const bool is_private = errno == EACCES;
  return Error{system_error("cannot read " + file.name).message,
               is_private ? "Only its owner may read what perf or linewatch wrote: chown it"
                          : "Give a perf.data, or a report saved with --format json"};
}

Result<snapshot::Snapshot> read_report(const InputFile& file, const std::string& head) {
  const Result<std::string> text = read_all(file.fd.get(), file.name, kMaxJsonBytes - head.size());
  if (!text && text.error().code == EFBIG) {
    return Error{.message = fmt::format("{} is over {} MB", file.name, kMaxJsonBytes >> 20),
                 .fix = "Give a report saved with --format json"};
  }
  if (!text) return Error{text.error().message, "Give a report saved with --format json"};
  Result<snapshot::Snapshot> report = parse_json(head + *text);
  if (!report) report.error().message = file.name + ": " + report.error().message;
  return report;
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
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
  output.file_ = Fd(::open(output.path_.c_str(), flags | O_EXCL, 0600));
  output.remove_ = bool(output.file_);
  if (!output.file_) output.file_ = Fd(::open(output.path_.c_str(), flags, 0600));
  if (output.file_) return output;
  Error error = system_error("cannot write " + output.path_);
  error.fix = "Give -o a file in a directory that exists and can be written";
  return error;
}

Output::~Output() {
  if (file_ && remove_) ::unlink(path_.c_str());
}

Result<> Output::replace_content(std::string_view text) {
  struct stat status{};
  const bool regular = ::fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode);
  // On a full disk this fails while the old content is still whole.
  if (regular && ::fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, 0, off_t(text.size())) != 0 &&
      (errno == ENOSPC || errno == EDQUOT)) {
    return system_error("cannot write");
  }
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
  const Result<> written = file_ ? replace_content(text) : write_all(STDOUT_FILENO, text);
  if (written) return {};
  Error error = system_error("cannot write the report to " + (file_ ? path_ : "standard output"),
                             written.error().code);
  // A profile may have taken long, and cannot be had again.
  if (file_ && write_all(STDOUT_FILENO, text)) error.fix = "It went to standard output instead";
  return error;
}

}  // namespace lw::cli
