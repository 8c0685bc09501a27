#include "cli/commands.h"
#include "cli/config.h"

namespace lw::cli {

Result<int> serve(const Arguments& arguments) {
  LW_TRY(run_agent([&] { return settings_from(arguments); }));
  return 0;
}

}  // namespace lw::cli
