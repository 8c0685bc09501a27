// open_event NAME=NUMBER...: opens one event as another tool would, and prints "ok" or the error's
// name. With hold=1 it then keeps the event until it is killed.
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "tools/settings.h"

int main(int, char** argv) {
  const Settings settings = parse_settings({{"type", PERF_TYPE_RAW},
                                            {"config", 0},
                                            {"config1", 0},
                                            {"config2", 0},
                                            {"precise", 0},
                                            {"period", 4096},
                                            {"wakeup", 1},
                                            {"exclude_kernel", 0},
                                            {"exclude_guest", 0},
                                            {"pinned", 0},
                                            {"leader", 0},
                                            {"cpu", 0},
                                            {"task", 0},
                                            {"hold", 0}},
                                           argv + 1);
  const auto open_event = [&](perf_event_attr attr, long group) {
    attr.size = sizeof(attr);
    attr.type = settings.at("type");
    const int pid = settings.at("task") != 0 ? 0 : -1;
    return syscall(SYS_perf_event_open, &attr, pid, settings.at("cpu"), group, 0);
  };

  long leader = -1;
  if (settings.at("leader") != 0) {
    leader = open_event({.config = settings.at("leader")}, -1);
    if (leader < 0) err(1, "leader");
  }
  const perf_event_attr attr = {
      .config = settings.at("config"),
      .sample_period = settings.at("period"),
      .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC,
      .pinned = settings.at("pinned"),
      .exclude_kernel = settings.at("exclude_kernel"),
      .precise_ip = settings.at("precise"),
      .exclude_guest = settings.at("exclude_guest"),
      .wakeup_events = static_cast<uint32_t>(settings.at("wakeup")),
      .config1 = settings.at("config1"),
      .config2 = settings.at("config2"),
  };
  std::puts(open_event(attr, leader) < 0 ? strerrorname_np(errno) : "ok");
  std::fflush(stdout);
  if (settings.at("hold") != 0) pause();
}
