#pragma once

#include "cli/arguments.h"
#include "daemon/agent.h"

namespace lw::cli {

// The arguments of `serve`, over what its --config file holds now. An error in the file names the
// line.
Result<AgentSettings> settings_from(const Arguments& arguments);

}  // namespace lw::cli
