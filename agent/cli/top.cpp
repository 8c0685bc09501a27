#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "pipeline/pipeline.h"
#include "sys/waiter.h"

namespace lw::cli {

Result<int> top(const Arguments& arguments) {
  Options options = LW_TRY(options_from(arguments));
  Output output = LW_TRY(Output::open(arguments));
  Waiter waiter = LW_TRY(Waiter::open({SIGINT, SIGTERM, SIGHUP}));
  for (const int pid : options.selection.pids) LW_TRY(waiter.watch(pid));

  std::vector<snapshot::SourceStatus> tried;
  const std::unique_ptr<Pipeline> pipeline = LW_TRY(Pipeline::start(std::move(options), tried));
  if (!arguments.duration) tell("sampling; Ctrl-C prints the report");
  const Time deadline =
      arguments.duration ? Clock::now() + from_seconds(*arguments.duration) : Time::max();
  while (pipeline->run_until(deadline, waiter.fd())) {
    if (waiter.next_signal() || waiter.all_exited()) break;
  }
  LW_TRY(output.write(pipeline->finish(waiter.signal_fd())));
  return 0;
}

}  // namespace lw::cli
