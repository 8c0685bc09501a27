#pragma once

#include <string>

#include "sys/files.h"
#include "sys/result.h"

// Turns the kernel's refusals into a cause and a fix.
namespace lw {

Error missing_btf(const std::string& path);
Error refused_bpf(const Roots& roots, int code);
Error refused_event(const Roots& roots, const std::string& event, int code);

// The one word by which metrics tell why a source is down.
std::string reason_of(const Error& error);

}  // namespace lw
