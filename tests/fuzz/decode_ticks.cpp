// Address recovery, on code bytes and registers that a watched process controls.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "decode/recover.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lw::decode;
  // The code comes first, since it matters most.
  lw_registers sample{};
  const size_t code = std::min(size, sizeof(sample.before));
  std::memcpy(&sample, data + code, std::min(size - code, sizeof(sample)));
  std::memcpy(sample.before, data, code);
  sample.before_size = code;
  sample.sample.ip |= 0x1000;

  for (const Recovered& found : {recover_tick(sample), recover_trap(sample)}) {
    if (found.miss == Miss::none && (!found.shape || !found.address)) std::abort();
    if (found.recipe && found.recipe->peeks > LW_PEEKS) std::abort();
  }
  (void)shape_at({data, code});
  return 0;
}
