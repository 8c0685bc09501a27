#include "cli/commands.h"
#include "cli/output.h"

namespace lw::cli {

Result<int> report(const Arguments& arguments) {
  if (arguments.input == "-" && arguments.baseline == "-") {
    return usage_error("standard input can hold only one report", "Name a file for the other");
  }
  const snapshot::Snapshot saved = LW_TRY(read_report(*arguments.input));
  Output output = LW_TRY(Output::open(arguments));
  LW_TRY(output.write(saved));
  return 0;
}

}  // namespace lw::cli
