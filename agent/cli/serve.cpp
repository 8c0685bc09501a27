#include <malloc.h>

#include "cli/commands.h"
#include "cli/config.h"

namespace lw::cli {

Result<int> serve(const Arguments& arguments) {
  // Each connection has a thread, whose own arena would keep the megabytes of its last scrape.
  ::mallopt(M_ARENA_MAX, 1);
  LW_TRY(run_agent([&] { return settings_from(arguments); }));
  return 0;
}

}  // namespace lw::cli
