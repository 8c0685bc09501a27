#include "sources/refusal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace lw {
namespace {

struct Refusal {
  int code;
  const char* reason;
  const char* fix_for_event;
};

constexpr std::array kRefusals = {
    Refusal{EPERM, "permission", ""},
    Refusal{EACCES, "permission", ""},
    Refusal{ENODEV, "no_pmu", "Use --source timer"},
    Refusal{ENOEXEC, "no_btf", ""},
    Refusal{ENOSYS, "old_kernel", "Use a kernel built with CONFIG_PERF_EVENTS"},
    Refusal{EBUSY, "busy", "Stop the other tool that holds the PMU, or use --source timer"},
    Refusal{EMFILE, "error", "Raise the limit on open files (ulimit -n)"},
    Refusal{EOPNOTSUPP, "error", "A hypervisor may hide precise sampling; use --source timer"},
};

const Refusal* find_refusal(int code) {
  const auto* found = std::ranges::find(kRefusals, code, &Refusal::code);
  return found == kRefusals.end() ? nullptr : found;
}

bool is_denial(int code) {
  return code == EPERM || code == EACCES;
}

Error denied(const Roots& roots, const std::string& what) {
  const long paranoid = read_number(roots.proc + "/sys/kernel/perf_event_paranoid").value_or(2);
  return {.message = "no permission to " + what,
          .fix = paranoid > 2 ? fmt::format("Run linewatch as root (sudo), or with CAP_SYS_ADMIN, "
                                            "which kernel.perf_event_paranoid={} demands",
                                            paranoid)
                              : "Run linewatch as root (sudo), or with CAP_BPF and CAP_PERFMON",
          .code = EPERM};
}

}  // namespace

Error missing_btf(const std::string& path) {
  return {.message = fmt::format("the kernel has no BTF: cannot read {}", path),
          .fix = "Use a kernel built with CONFIG_DEBUG_INFO_BTF=y; in a container, mount /sys",
          .code = ENOEXEC};
}

Error refused_bpf(const Roots& roots, int code) {
  const std::string lockdown = read_value(roots.sys + "/kernel/security/lockdown").value_or("");
  if (lockdown.find("[confidentiality]") != std::string::npos) {
    return {.message = "kernel lockdown forbids BPF to read kernel memory",
            .fix = "Boot with lockdown=integrity",
            .code = EPERM};
  }
  // EACCES is the verifier's word.
  if (code == EPERM) return denied(roots, "load a BPF program");
  Error error = system_error("the kernel refused the BPF program", code);
  error.fix = "Use Linux 5.10 or later; LINEWATCH_DEBUG=1 shows the verifier's log";
  error.code = EINVAL;
  return error;
}

Error refused_event(const Roots& roots, const std::string& event, int code) {
  if (is_denial(code)) return denied(roots, "open performance events");
  Error error = system_error("the kernel refused the event " + event, code);
  const Refusal* refusal = find_refusal(code);
  error.fix = refusal ? refusal->fix_for_event : "`linewatch doctor` shows what works here";
  return error;
}

std::string reason_of(const Error& error) {
  const Refusal* refusal = find_refusal(error.code);
  return refusal ? refusal->reason : "error";
}

}  // namespace lw
