// bursts ROUNDS: fires the agent's bursts at a running thread of its own, of the kind that is
// dearest for one trap: a survey in which only one word traps, with a copy of the stack each time.
// Each line has the traps, then seconds and the thread's steps without a burst, then with one.
#include <err.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "sources/burst.h"
#include "sources/kernel_traits.h"
#include "sources/programs.h"
#include "sys/cpus.h"

namespace lw {
namespace {

alignas(64) std::array<std::atomic<uint64_t>, kWatchpointsPerThread> words;
alignas(64) std::atomic<uint64_t> steps;

template <typename T>
T or_exit(Result<T> result) {
  if (!result) errx(1, "%s", result.error().text().c_str());
  return std::move(*result);
}

struct Progress {
  double seconds = 0;
  double steps = 0;
};

Progress during(const std::function<void()>& action) {
  const Time start = Clock::now();
  const uint64_t before = steps;
  action();
  return {to_seconds(Clock::now() - start), double(steps - before)};
}

void fire(int rounds) {
  const Roots roots;
  if (hangs_on_limited_clock(roots)) errx(1, "this kernel cannot end a burst safely");
  const auto programs =
      or_exit(Programs::load({.cpus = size_t(system_cpus(roots, "possible").back() + 1),
                              .watchpoints = true,
                              .ring_bytes = 1 << 18}));
  std::atomic<int> tid = 0;
  const std::jthread worker([&](const std::stop_token& stop) {
    if (!pin_to(1)) err(1, "CPU 1");
    for (tid = ::gettid(); !stop.stop_requested(); ++steps) ++words[0];
  });
  if (!pin_to(0)) err(1, "CPU 0");
  while (tid == 0) std::this_thread::yield();
  WatchedThread thread{tid};
  for (const auto& word : words) thread.watchpoints.push_back({reinterpret_cast<uintptr_t>(&word)});
  const Fd hooks = or_exit(keep_scheduler_hooks());

  const auto wait = [] { std::this_thread::sleep_for(2ms); };
  for (int round = 0; round < rounds; ++round) {
    const Progress free = during(wait);
    const Progress watched = during([&] {
      const Burst burst = or_exit(Burst::open({&thread, 1}, kSurvey, programs->trap_program()));
      programs->burst() = {.stacks_left = kSurvey.traps};
      burst.arm();
      wait();
    });
    unsigned traps = 0;
    programs->drain_ring([&](const lw_registers&, std::span<const uint8_t>) { ++traps; });
    fmt::print("{} {} {} {} {}\n", traps, free.seconds, free.steps, watched.seconds, watched.steps);
  }
}

}  // namespace
}  // namespace lw

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  lw::fire(std::atoi(argv[1]));
}
