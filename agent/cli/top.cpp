#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/live.h"
#include "cli/options.h"
#include "cli/output.h"
#include "tui/pages.h"

namespace lw::cli {
namespace {

constexpr Duration kHalfLife = 30s;
constexpr Duration kPrinting = 2s;

// Returns whether to go on after the deadline.
Result<bool> watch(Feed& feed, Waiter& waiter, Time deadline) {
  while (LW_TRY(feed.run_until(deadline, waiter.fd()))) {
    const auto signal = waiter.next_signal();
    if ((signal && signal->ssi_signo != SIGWINCH) || waiter.all_exited()) return false;
  }
  return true;
}

Result<> print_live(Feed& feed, Waiter& waiter, Output& output) {
  while (LW_TRY(watch(feed, waiter, Clock::now() + kPrinting))) {
    LW_TRY(output.write(LW_TRY(feed.look())));
    LW_TRY(write_all(STDOUT_FILENO, fmt::format("\n{:-<100}\n", "")));
  }
  return {};
}

}  // namespace

Result<int> top(const Arguments& arguments) {
  Options options = LW_TRY(options_from(arguments));
  Output output = LW_TRY(Output::open(arguments));
  std::signal(SIGPIPE, SIG_IGN);
  if (arguments.since) {
    LW_TRY(output.write(LW_TRY(ask_for_history(arguments, options))));
    return 0;
  }
  Waiter waiter = LW_TRY(Waiter::open({SIGINT, SIGTERM, SIGHUP, SIGWINCH}));
  const Waiter ending = LW_TRY(Waiter::open({SIGINT, SIGTERM, SIGHUP}));
  for (const int pid : options.selection.pids) LW_TRY(waiter.watch(pid));

  const bool is_live = !arguments.duration && arguments.format == "text" && !arguments.output;
  const bool on_screen = is_live && tui::Terminal::is_there();
  const size_t groupings = options.view.groupings.size();
  if (is_live) options.half_life = kHalfLife;
  if (on_screen) {
    std::ranges::copy(tui::groupings_of_tabs(), std::back_inserter(options.view.groupings));
  }
  const std::unique_ptr<Feed> feed = LW_TRY(open_feed(arguments, std::move(options)));

  if (Result<tui::Terminal> terminal = on_screen ? tui::Terminal::open() : Error{}) {
    LW_TRY(show_live(*feed, *terminal, waiter));
  } else {
    const char* origin = feed->is_attached() ? "attached to the agent" : "sampling";
    if (!arguments.duration) tell(fmt::format("{}; Ctrl-C prints the report", origin));
    const Time end =
        arguments.duration ? Clock::now() + from_seconds(*arguments.duration) : Time::max();
    if (is_live) LW_TRY(print_live(*feed, waiter, output));
    if (!is_live) LW_TRY(watch(*feed, waiter, end));
  }
  snapshot::Snapshot report = LW_TRY(feed->finish(until_signal(ending.signal_fd())));
  report.groupings.resize(std::min(report.groupings.size(), groupings));
  LW_TRY(output.write(report));
  return 0;
}

}  // namespace lw::cli
