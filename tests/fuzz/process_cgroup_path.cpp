// The paths of cgroups, which a container may choose for those below its own.
#include <cstdint>
#include <cstdlib>

#include "process/cgroup_path.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const lw::CgroupMarks marks = lw::marks_in({data, data + size});
  // The id becomes part of a file's name.
  if (marks.container.find_first_not_of("0123456789abcdef") != std::string::npos) std::abort();
  return 0;
}
