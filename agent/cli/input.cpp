#include "cli/input.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "exporters/json.h"
#include "sys/files.h"

namespace lw::cli {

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

Result<std::string> read_head(const InputFile& file) {
  std::string head(8, '\0');
  size_t size = 0;
  for (ssize_t got = 1; got != 0 && size < head.size(); size += std::max(got, 0L)) {
    got = ::read(file.fd.get(), &head[size], head.size() - size);
    if (got < 0 && errno != EINTR) return system_error("cannot read " + file.name);
  }
  head.resize(size);
  return head;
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

}  // namespace lw::cli
