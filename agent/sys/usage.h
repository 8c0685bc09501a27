#pragma once

#include <cstdint>
#include <string>

#include "sys/clock.h"

// What this process costs.
namespace lw {

Duration thread_cpu_time();
// Of every thread, and of the children that have been waited for.
Duration process_cpu_time();
// Of this process, or of a child.
uint64_t resident_bytes(const std::string& pid = "self");

// Raises the limit on open files as far as allowed: events take one for each CPU and thread.
// Returns the new limit.
uint64_t allow_many_files();

}  // namespace lw
