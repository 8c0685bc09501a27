#pragma once

#include "cli/arguments.h"

// Each returns the exit status.
namespace lw::cli {

Result<int> run(const Arguments& arguments);
Result<int> top(const Arguments& arguments);
Result<int> serve(const Arguments& arguments);
Result<int> report(const Arguments& arguments);
Result<int> list(const Arguments& arguments);
Result<int> doctor(const Arguments& arguments);

}  // namespace lw::cli
