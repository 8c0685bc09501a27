#include "sys/usage.h"

#include <sys/resource.h>

#include <cstdlib>
#include <ctime>

#include "sys/files.h"

namespace lw {
namespace {

Duration read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return 1s * time.tv_sec + 1ns * time.tv_nsec;
}

}  // namespace

Duration thread_cpu_time() {
  return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

Duration process_cpu_time() {
  rusage children{};
  ::getrusage(RUSAGE_CHILDREN, &children);
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) +
         1s * (children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
         1us * (children.ru_utime.tv_usec + children.ru_stime.tv_usec);
}

uint64_t resident_bytes(const std::string& pid) {
  const std::string status = read_value("/proc/" + pid + "/status").value_or("");
  return std::strtoull(keyed_value(status, "VmRSS").value_or("").c_str(), nullptr, 10) << 10;
}

uint64_t allow_many_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const uint64_t before = std::exchange(limit.rlim_cur, limit.rlim_max);
  return ::setrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : before;
}

}  // namespace lw
