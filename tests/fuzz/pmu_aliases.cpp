// Files of uncore aliases, and the patterns in them.
#include <cstdlib>

#include "pmu/aliases.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto aliases = lw::pmu::parse_aliases({data, data + size}, "file");
  if (!aliases && !aliases.error().usage) std::abort();
  for (const lw::pmu::Alias& alias : aliases.value_or(std::vector<lw::pmu::Alias>{})) {
    (void)lw::pmu::is_instance(alias.unit, "hisi_sccl1_ddrc0_1");
    (void)lw::pmu::matches_whole(alias.compatible, "0x00000030");
  }
  return 0;
}
