#pragma once

#include "cli/feed.h"
#include "sys/waiter.h"
#include "tui/terminal.h"

namespace lw::cli {

// Shows the feed on the terminal until the user quits, a signal comes or the processes have exited.
Result<> show_live(Feed& feed, tui::Terminal& terminal, Waiter& waiter);

}  // namespace lw::cli
