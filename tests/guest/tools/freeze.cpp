// Preloaded into linewatch, this stops it at the worst moment: just as it has armed a thread's
// watchpoints. When continued, it prints what the kernel has counted for each event that was given
// a limit. It does that twice before linewatch gets to run again.
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <csignal>
#include <cstdio>

namespace {

// By descriptor. The clock that leads a thread's watchpoints has a limit of one overflow.
thread_local std::array<uint32_t, 1024> limits;

void print_counts() {
  for (int event = 0; event < std::ssize(limits); ++event) {
    uint64_t count = 0;
    if (limits[event] == 0 || read(event, &count, sizeof(count)) != sizeof(count)) continue;
    std::printf("%" PRIu64 "/%" PRIu32 " ", count, limits[event]);
  }
  std::puts("");
  std::fflush(stdout);
}

}  // namespace

extern "C" int ioctl(int fd, unsigned long request, uint64_t argument) {
  const int result = static_cast<int>(syscall(SYS_ioctl, fd, request, argument));
  if (request != PERF_EVENT_IOC_REFRESH || result != 0) return result;
  limits.at(fd) = argument;
  for (int stop = 0; limits[fd] == 1 && stop < 2; ++stop) {
    std::raise(SIGSTOP);
    print_counts();
  }
  return result;
}

extern "C" int close(int fd) {
  if (static_cast<size_t>(fd) < limits.size()) limits[fd] = 0;
  return static_cast<int>(syscall(SYS_close, fd));
}
