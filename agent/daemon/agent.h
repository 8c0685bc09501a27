#pragma once

#include <string>

#include "pipeline/options.h"
#include "sys/result.h"

namespace lw {

// Samples and answers on `listen` until SIGINT or SIGTERM. Without a usable source it stays up,
// says why, and keeps trying.
Result<> run_agent(Options options, const std::string& listen);

}  // namespace lw
