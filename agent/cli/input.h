#pragma once

#include <string>

#include "snapshot/snapshot.h"
#include "sys/fd.h"
#include "sys/result.h"

namespace lw::cli {

struct InputFile {
  Fd fd;
  std::string name;
};

// A file, or standard input for "-".
Result<InputFile> open_input(const std::string& path);
// Its first bytes, which tell what it is.
Result<std::string> read_head(const InputFile& file);
// A JSON report, of which `head` has been read already.
Result<snapshot::Snapshot> read_report(const InputFile& file, const std::string& head = {});

}  // namespace lw::cli
