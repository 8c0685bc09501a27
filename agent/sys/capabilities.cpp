#include "sys/capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace lw {
namespace {

using Sets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

bool transfer(long call, Sets& sets) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  return ::syscall(call, &header, sets.data()) == 0;
}

}  // namespace

uint64_t held_capabilities() {
  Sets sets{};
  return transfer(SYS_capget, sets) ? uint64_t{sets[1].effective} << 32 | sets[0].effective : 0;
}

Result<> keep_capabilities(uint64_t kept) {
  kept &= held_capabilities();
  const auto low = uint32_t(kept);
  const auto high = uint32_t(kept >> 32);
  Sets sets = {{{low, low, 0}, {high, high, 0}}};
  if (!transfer(SYS_capset, sets) || ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    return system_error("cannot drop privileges");
  }
  return {};
}

}  // namespace lw
