#include <cstdio>
#include <cstdlib>
#include <new>

#include "cli/arguments.h"
#include "cli/output.h"
#include "naming/namer.h"

namespace {

lw::Result<int> act(int argc, char** argv) {
  const lw::cli::Arguments arguments =
      LW_TRY(lw::cli::parse_arguments({argv + (argc > 0), argv + argc}));
  return arguments.action ? arguments.action(arguments) : 0;
}

[[noreturn]] void run_out_of_memory() {
  std::fputs("linewatch: out of memory. Raise `ulimit -d` or `ulimit -v`, or select less.\n",
             stderr);
  std::_Exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  lw::become_naming_child_if_asked(argc, argv);
  std::set_new_handler(run_out_of_memory);
  const lw::Result<int> status = act(argc, argv);
  if (status) return *status;
  lw::cli::tell(status.error().text());
  return status.error().usage ? 2 : 1;
}
