#include "daemon/privileges.h"

#include <linux/capability.h>

#include "sys/capabilities.h"

namespace lw {
namespace {

constexpr uint64_t kSampling = 1ULL << CAP_BPF | 1ULL << CAP_PERFMON;
// Rings and maps count as locked memory, and before Linux 5.11 its limit must be raised for BPF.
constexpr uint64_t kBuffers = 1ULL << CAP_IPC_LOCK | 1ULL << CAP_SYS_RESOURCE;
// Other users' mappings and files, deleted libraries, and the kernel's symbols.
constexpr uint64_t kNaming = 1ULL << CAP_SYS_PTRACE | 1ULL << CAP_DAC_READ_SEARCH |
                             1ULL << CAP_CHECKPOINT_RESTORE | 1ULL << CAP_SYSLOG;
// For the naming child to become nobody, and to be hurried and ended as such.
constexpr uint64_t kChild =
    1ULL << CAP_SETUID | 1ULL << CAP_SETGID | 1ULL << CAP_SYS_NICE | 1ULL << CAP_KILL;

}  // namespace

Result<> drop_privileges(const Roots& roots) {
  // Debian and Ubuntu add levels at which nothing less opens an event.
  const bool needs_admin =
      read_number(roots.proc + "/sys/kernel/perf_event_paranoid").value_or(2) > 2 ||
      (held_capabilities() & kSampling) != kSampling;
  return keep_capabilities(kSampling | kBuffers | kNaming | kChild |
                           uint64_t{needs_admin} << CAP_SYS_ADMIN);
}

}  // namespace lw
