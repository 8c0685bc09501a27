#include "cli/live.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <filesystem>

#include "cli/options.h"
#include "cli/output.h"
#include "tui/screen.h"

namespace lw::cli {
namespace {

// The first findings come soon; later, numbers that change once a second are easier to read.
constexpr Duration kEagerTime = 3s;
constexpr Duration kEagerRefresh = 250ms;
constexpr Duration kRefresh = 1s;

Result<> save(const snapshot::Snapshot& snapshot, const std::string& path) {
  const bool is_page = absl::EndsWithIgnoreCase(path, ".html");
  if (!is_page && !absl::EndsWithIgnoreCase(path, ".json")) {
    return Error{"the name tells the format", "End it with .json or .html"};
  }
  if (std::error_code ignored;
      std::filesystem::exists(std::filesystem::symlink_status(path, ignored))) {
    return Error{path + " exists already", "Choose another name"};
  }
  Arguments where;
  where.format = is_page ? "html" : "json";
  where.output = path;
  return LW_TRY(Output::open(where)).write(snapshot);
}

Result<> refilter(Feed& feed, const std::string& text) {
  return feed.refilter(LW_TRY(filter::parse_if_any(text)));
}

}  // namespace

Result<> show_live(Feed& feed, tui::Terminal& terminal, Waiter& waiter) {
  LW_TRY(waiter.add(STDIN_FILENO));
  tui::Screen screen(feed.is_attached() ? ", from the agent" : "");
  Time started = Clock::now();
  for (Time next = started;;) {
    if (const Time now = Clock::now(); now >= next) {
      if (!screen.is_paused()) screen.show(LW_TRY(feed.look()));
      // A large profile must leave time to sample.
      const Duration pause = now - started < kEagerTime ? kEagerRefresh : kRefresh;
      next = Clock::now() + std::max(pause, 10 * (Clock::now() - now));
    }
    terminal.draw(screen.draw(terminal.size()));
    LW_TRY(feed.run_until(next, waiter.fd()));
    while (const auto signal = waiter.next_signal()) {
      if (signal->ssi_signo != SIGWINCH) return {};
    }
    if (waiter.all_exited() || tui::Terminal::has_hung_up()) return {};

    while (const std::optional<tui::Key> key = terminal.next_key()) {
      const tui::Request request = screen.press(*key);
      if (request.kind == tui::Request::quit) return {};
      if (!request.kind) continue;
      const std::string text(absl::StripAsciiWhitespace(request.text));
      const bool saves = request.kind == tui::Request::save;
      const Result<> done = saves ? save(screen.shown(), text) : refilter(feed, text);
      screen.answer(!done ? done.error().text() : saves ? "Saved " + text : "", !done);
      if (done && !saves) next = started = Clock::now();
    }
  }
}

}  // namespace lw::cli
