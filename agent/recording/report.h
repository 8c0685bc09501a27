#pragma once

#include "recording/replay.h"
#include "snapshot/snapshot.h"
#include "snapshot/view.h"

namespace lw::recording {

struct Options {
  Selection selection;
  filter::Expression filter;
  unsigned line_size = 64;
  View view;
  std::string symfs;
  std::string build_id_cache;
  Progress progress;
  // For what is wrong with the file. The report's notes repeat it.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

// Whether a file that starts with these bytes is perf's.
bool is_recording(std::string_view head);

Result<snapshot::Snapshot> report(Origin origin, const Options& options);

}  // namespace lw::recording
