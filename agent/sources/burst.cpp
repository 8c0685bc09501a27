#include "sources/burst.h"

#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "bpf/sample.h"
#include "sources/perf.h"

namespace lw {

// The leader is a clock of the thread's own time, allowed one overflow. The kernel then disables
// it, and a group runs only with its leader. That matters even where nothing traps: string
// instructions run many times slower while any watchpoint is armed.
Result<Burst::Group> Burst::open_group(const WatchedThread& thread, Limits limits, int program) {
  perf_event_attr clock{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
  clock.sample_period = std::chrono::nanoseconds(limits.cpu_time).count();
  clock.disabled = 1;
  Group group{.clock = LW_TRY(open_perf_event(clock, {thread.tid}, -1))};

  for (const Watchpoint& watchpoint : thread.watchpoints) {
    if (lw_is_kernel(watchpoint.word)) continue;
    perf_event_attr attr{.type = PERF_TYPE_BREAKPOINT};
    attr.sample_period = 1;
    attr.sample_type = PERF_SAMPLE_ADDR;
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
    attr.bp_type = watchpoint.writes_only ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW;
    attr.bp_addr = watchpoint.word;
    attr.bp_len = HW_BREAKPOINT_LEN_8;
    const Fd& event = group.watchpoints.emplace_back(
        LW_TRY(open_perf_event(attr, {thread.tid}, -1, group.clock.get())));
    LW_TRY(attach_program(event, program));
    // A limit of 0 would mean none.
    if (::ioctl(event.get(), PERF_EVENT_IOC_REFRESH, std::max(limits.traps, 1U)) != 0) {
      return system_error("cannot limit a watchpoint");
    }
  }
  return group;
}

Result<Burst> Burst::open(std::span<const WatchedThread> threads, Limits limits, int program) {
  Burst burst;
  for (const WatchedThread& thread : threads) {
    Result<Group> group = open_group(thread, limits, program);
    if (group) {
      burst.groups_.push_back(std::move(*group));
    } else if (group.error().code != ESRCH) {
      return group.error();
    }
  }
  return burst;
}

void Burst::arm() const {
  for (const Group& group : groups_) ::ioctl(group.clock.get(), PERF_EVENT_IOC_REFRESH, 1);
}

Result<Fd> keep_scheduler_hooks() {
  perf_event_attr idle{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
  idle.disabled = 1;
  return open_perf_event(idle, {0}, -1);
}

}  // namespace lw
