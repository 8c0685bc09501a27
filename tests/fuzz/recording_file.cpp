// The reader of perf.data, with the SPE traces in one, through to the report.
#include <sys/mman.h>

#include "recording/report.h"
#include "sys/files.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lw;
  Fd file(::memfd_create("perf.data", MFD_CLOEXEC));
  if (!write_all(file.get(), {reinterpret_cast<const char*>(data), size})) return 0;
  recording::Options options;
  options.symfs = "/nonexistent";
  options.view.show_all = size % 2;
  (void)recording::report({std::move(file), "/nonexistent/perf.data"}, options);
  return 0;
}
