#include <fmt/core.h>

#include "cli/child.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "pipeline/pipeline.h"
#include "sys/waiter.h"

namespace lw::cli {
namespace {

// A command that outlives its signal by this long does not hold the report back.
constexpr Duration kGrace = 1s;

// Returns whether a signal was to end the run. A terminal signals its whole foreground group, so
// only signals from elsewhere are passed on.
bool pass_signals_on(Waiter& waiter, const Child& child) {
  bool any = false;
  while (const auto signal = waiter.next_signal()) {
    if (signal->ssi_code != SI_KERNEL) ::kill(child.pid(), int(signal->ssi_signo));
    any |= signal->ssi_signo != SIGUSR1 && signal->ssi_signo != SIGUSR2;
  }
  return any;
}

}  // namespace

Result<int> run(const Arguments& arguments) {
  if (arguments.command.empty()) {
    return usage_error("no command to run", "Put it last: linewatch run [options] -- COMMAND...");
  }
  Options options = LW_TRY(options_from(arguments));
  Output output = LW_TRY(Output::open(arguments));
  Child child = LW_TRY(Child::fork(arguments.command, output.needs_stdout()));
  Waiter waiter = LW_TRY(Waiter::open({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}));
  LW_TRY(waiter.watch(child.pid()));
  if (!arguments.whole_machine && arguments.pids.empty() && !options.selection.cgroup) {
    options.selection.pids = {child.pid()};
    options.selection.pids_await_exec = true;
  }

  std::vector<snapshot::SourceStatus> tried;
  std::unique_ptr<Pipeline> pipeline = LW_TRY(Pipeline::start(std::move(options), tried));
  LW_TRY(child.start());
  Time deadline = Time::max();
  while (pipeline->run_until(deadline, waiter.fd())) {
    if (pass_signals_on(waiter, child)) deadline = std::min(deadline, Clock::now() + kGrace);
    if (waiter.all_exited()) break;
  }
  // The command's end must not cut naming short, though a further signal does.
  const Result<> written = output.write(pipeline->finish(until_signal(waiter.signal_fd())));
  pipeline.reset();

  if (!waiter.all_exited()) tell(fmt::format("waiting for {} to exit", arguments.command[0]));
  while (!waiter.all_exited()) {
    waiter.wait_until(Time::max());
    pass_signals_on(waiter, child);
  }
  const int status = child.wait();
  LW_TRY(written);
  return status;
}

}  // namespace lw::cli
