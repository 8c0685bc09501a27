#include "naming/child/confine.h"

#include <fcntl.h>
#include <grp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <string_view>

#include "naming/child/agent.h"
#include "process/cgroups.h"
#include "sys/capabilities.h"
#include "sys/files.h"
#include "sys/machine.h"

namespace lw::naming {
namespace {

constexpr uid_t kNobody = 65534;

// RLIMIT_DATA leaves out the files that are mapped, whose pages the kernel can drop. It must bite
// before the cgroup's limit does: Kubernetes would kill the agent along with the child.
rlim_t largest_heap() {
  constexpr uint64_t kForTheAgent = 80 << 20;
  if (kIsSanitized) return RLIM_INFINITY;
  return std::clamp<uint64_t>(own_memory_limit({}), 96 << 20, (2ULL << 30) + kForTheAgent) -
         kForTheAgent;
}

constexpr int kAllowed[] = {
    SCMP_SYS(read),          SCMP_SYS(pread64),      SCMP_SYS(lseek),
    SCMP_SYS(close),         SCMP_SYS(fstat),        SCMP_SYS(brk),
    SCMP_SYS(munmap),        SCMP_SYS(mremap),       SCMP_SYS(madvise),
    SCMP_SYS(futex),         SCMP_SYS(getrandom),    SCMP_SYS(exit),
    SCMP_SYS(exit_group),    SCMP_SYS(rt_sigreturn), SCMP_SYS(restart_syscall),
    SCMP_SYS(clock_gettime),
};

struct Condition {
  int call;
  scmp_arg_cmp argument;
};
constexpr Condition kAllowedIf[] = {
    {SCMP_SYS(recvmsg), {0, SCMP_CMP_EQ, kChildSocket}},
    {SCMP_SYS(sendmsg), {0, SCMP_CMP_EQ, kChildSocket}},
    {SCMP_SYS(mmap), {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_GETFD}},
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_GETFL}},
};

// Two calls that take paths are trapped and done another way. libdw opens split DWARF files by
// itself, with no hook, so the agent opens them for it; and glibc's fstat is newfstatat.
void emulate_call(int /*signal*/, siginfo_t* info, void* context) {
  auto& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  auto& result = machine.gregs[REG_RAX];
  const std::array arguments = {machine.gregs[REG_RDI], machine.gregs[REG_RSI],
                                machine.gregs[REG_RDX]};
#else
  auto& result = machine.regs[0];
  const std::array arguments = {machine.regs[0], machine.regs[1], machine.regs[2]};
#endif
  const std::string_view path = reinterpret_cast<const char*>(arguments[1]);
  long outcome = -1;
  if (info->si_syscall == SYS_newfstatat && path.empty()) {
    outcome = ::syscall(SYS_fstat, arguments[0], arguments[2]);
  } else if (info->si_syscall == SYS_openat && path.ends_with(".dwo")) {
    outcome = ask_agent(Note::Kind::need_debug_file, std::string(path)).release();
  }
  result = outcome < 0 ? -EACCES : outcome;
}

Result<> filter_system_calls() {
  struct sigaction action{};
  action.sa_sigaction = emulate_call;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGSYS, &action, nullptr);

  // Libraries try calls that they can do without, such as readlink and sysinfo.
  const std::unique_ptr<void, void (*)(void*)> filter(::seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                      ::seccomp_release);
  int failure = 0;
  const auto add = [&](uint32_t verdict, int call, const scmp_arg_cmp* condition = nullptr) {
    if (failure != 0) return;
    failure = ::seccomp_rule_add_array(filter.get(), verdict, call, condition ? 1 : 0, condition);
  };
  for (const int call : kAllowed) add(SCMP_ACT_ALLOW, call);
  for (const auto& [call, argument] : kAllowedIf) add(SCMP_ACT_ALLOW, call, &argument);
  for (const int call : {SCMP_SYS(openat), SCMP_SYS(newfstatat)}) add(SCMP_ACT_TRAP, call);
  if (failure == 0) failure = ::seccomp_load(filter.get());
  if (failure != 0) return system_error("cannot install a seccomp filter", -failure);
  return {};
}

}  // namespace

Result<> drop_capabilities() {
  LW_TRY(keep_capabilities(0));
  // A change of credentials clears the death signal, so that comes last.
  if (::prctl(PR_SET_DUMPABLE, 0) != 0 || ::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0) {
    return system_error("cannot drop privileges");
  }
  return {};
}

Result<> confine() {
  ::prctl(PR_SET_NAME, "linewatch-names");
  if (const Fd score(::open("/proc/self/oom_score_adj", O_WRONLY)); score) {
    std::ignore = write_all(score.get(), "1000");
  }
  const std::pair<int, rlim_t> limits[] = {
      {RLIMIT_DATA, largest_heap()}, {RLIMIT_CPU, 300}, {RLIMIT_CORE, 0}, {RLIMIT_FSIZE, 0},
      {RLIMIT_NOFILE, 64},           {RLIMIT_NPROC, 0}};
  // An agent without CAP_SETUID, or in a user namespace without this id, keeps its own. The
  // filter leaves no call for which the id matters.
  std::ignore = ::setgroups(0, nullptr);
  std::ignore = ::setresgid(kNobody, kNobody, kNobody);
  std::ignore = ::setresuid(kNobody, kNobody, kNobody);
  for (const auto& [resource, most] : limits) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, most);
    if (::setrlimit(resource, &limit) != 0) return system_error("cannot set a resource limit");
  }
  LW_TRY(drop_capabilities());
  return filter_system_calls();
}

}  // namespace lw::naming
