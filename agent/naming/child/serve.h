#pragma once

namespace lw::naming {

// The naming child: confines itself, then answers requests until the agent hangs up.
[[noreturn]] void serve(int niceness);

// The downloading child: sends the agent the debug file that a debuginfod server has for an id.
[[noreturn]] void download(const char* build_id);

}  // namespace lw::naming
