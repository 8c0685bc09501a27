#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cli/arguments.h"
#include "snapshot/snapshot.h"
#include "sys/fd.h"

namespace lw::cli {

// One line on standard error. The text may be untrusted.
void tell(std::string_view text);

// For the wait for names: whether `signals` has become readable. If that wait is long, it tells a
// terminal why.
std::function<bool()> until_signal(int signals);

// Where a report goes, and in what form. It is opened before the work, so that a bad path costs no
// profile, but an existing file keeps its content until there is a report to replace it.
class Output {
 public:
  static Result<Output> open(const Arguments& arguments);
  Output(Output&&) = default;
  Output& operator=(Output&&) = delete;
  ~Output();

  // Whether anything else on standard output would spoil it.
  [[nodiscard]] bool needs_stdout() const { return !file_ && format_ != "text"; }
  Result<> write(const snapshot::Snapshot& snapshot);

 private:
  Output() = default;
  Result<> write_file(std::string_view text);

  std::string format_;
  std::optional<snapshot::Snapshot> baseline_;
  std::string path_;
  Fd file_;
  bool appends_ = false;  // the file is a redirection, so its content and mode are not ours
  bool remove_ = false;   // we made the file, and it is still empty
};

}  // namespace lw::cli
