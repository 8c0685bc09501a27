#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cli/arguments.h"
#include "pipeline/options.h"
#include "snapshot/snapshot.h"

namespace lw::cli {

// Where `top` gets its reports: from the agent, or from sampling of its own.
class Feed {
 public:
  virtual ~Feed() = default;

  // Works until the deadline, or returns true as soon as `fd` is readable.
  virtual Result<bool> run_until(Time deadline, int fd) = 0;
  // The report as it stands.
  virtual Result<snapshot::Snapshot> look() = 0;
  // Starts anew with another filter. After an error it goes on as before.
  virtual Result<> refilter(filter::Expression filter) = 0;
  // The last report. It waits for names until `interrupted`.
  virtual Result<snapshot::Snapshot> finish(const std::function<bool()>& interrupted) = 0;

  [[nodiscard]] virtual bool is_attached() const = 0;
};

// Attaches to the agent, if one runs and samples what is asked for.
Result<std::unique_ptr<Feed>> open_feed(const Arguments& arguments, Options options);

// The agent's findings of the time that --since gives.
Result<snapshot::Snapshot> ask_for_history(const Arguments& arguments, const Options& options);

}  // namespace lw::cli
