#include "cli/commands.h"
#include "cli/options.h"
#include "daemon/agent.h"

namespace lw::cli {

Result<int> serve(const Arguments& arguments) {
  LW_TRY(run_agent(LW_TRY(options_from(arguments)), arguments.listen));
  return 0;
}

}  // namespace lw::cli
