#pragma once

#include "cli/arguments.h"
#include "pipeline/options.h"

namespace lw::cli {

pmu::Request request_from(const Arguments& arguments);
Result<CpuList> cpus_from(const std::string& text);
View view_from(const Arguments& arguments);
// Several filters must all hold.
Result<filter::Expression> filter_from(const std::vector<std::string>& texts);

// Checks the arguments against this machine: that the processes, cgroup and CPUs exist.
Result<Options> options_from(const Arguments& arguments);

}  // namespace lw::cli
