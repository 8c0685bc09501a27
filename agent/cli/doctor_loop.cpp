#include "cli/doctor_loop.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "pmu/events.h"
#include "sources/scope.h"
#include "sys/fd.h"

namespace lw::cli {
namespace {

using Word = std::atomic<uint64_t>;

constexpr size_t kMaxThreads = 8;
constexpr unsigned kPrivateRounds = 6;
constexpr unsigned kLongestLifeSeconds = 300;

// Processors fetch lines in pairs.
struct alignas(128) Words {
  std::array<Word, kMaxThreads> words;
};

// A fork keeps their addresses.
Words shared;
std::array<Words, kMaxThreads> unshared;

// Each access is a function of its own, so that a sample's instruction can be checked.
constexpr uint64_t kFunctionBytes = 16;

[[gnu::noinline]] uint64_t load_word(const Word& word) {
  return word.load(std::memory_order_relaxed);
}

[[gnu::noinline]] void store_word(Word& word, uint64_t value) {
  word.store(value, std::memory_order_relaxed);
}

// After a plain store, the next load would be served from the store buffer, and show no HITM.
[[gnu::noinline]] void exchange_word(Word& word, uint64_t value) {
  word.exchange(value);
}

[[noreturn]] void contend(size_t index, int cpu, int ready) {
  if (!pin_to(cpu) || ::write(ready, "r", 1) != 1) ::_exit(1);
  Word& word = shared.words.at(index);
  Word& own = unshared.at(index).words[0];
  for (;;) {
    exchange_word(word, load_word(word) + 1);
    for (unsigned i = 0; i < kPrivateRounds; ++i) store_word(own, load_word(own) + 1);
  }
}

bool share_a_core(const Roots& roots, int one, int other) {
  const std::string path =
      fmt::format("{}/devices/system/cpu/cpu{}/topology/thread_siblings_list", roots.sys, one);
  const CpuList siblings = parse_cpu_list(read_value(path).value_or("")).value_or(CpuList{});
  return one == other || std::ranges::binary_search(siblings, other);
}

// Two neighbouring cores, since not every processor reports a HITM from afar, and one CPU for each
// further PMU of a hybrid.
CpuList choose_cpus(const Roots& roots, const CpuList& usable) {
  CpuList chosen = {usable.front()};
  const auto apart =
      std::ranges::find_if(usable, [&](int cpu) { return !share_a_core(roots, chosen[0], cpu); });
  if (usable.size() > 1) chosen.push_back(apart == usable.end() ? usable[1] : *apart);

  const Result<pmu::Plan> plan = pmu::plan(roots, {.frequency = 1});
  for (const pmu::Event& event : plan ? plan->events : std::vector<pmu::Event>{}) {
    const auto served = std::ranges::find_first_of(usable, event.cpus);
    if (served != usable.end() && std::ranges::find_first_of(chosen, event.cpus) == chosen.end()) {
      chosen.push_back(*served);
    }
  }
  return chosen;
}

}  // namespace

Result<std::unique_ptr<ContendedLoop>> ContendedLoop::start(const Roots& roots) {
  const CpuList usable = within_affinity(allowed_cpus(roots, {}));
  if (usable.empty()) {
    return Error{.message = "no CPU is left for the test's threads",
                 .fix = "Mount sysfs, and let linewatch run on a CPU outside nohz_full"};
  }
  std::unique_ptr<ContendedLoop> loop(new ContendedLoop);
  const CpuList& cpus = loop->cpus_ = choose_cpus(roots, usable);
  loop->spans_cores_ =
      std::ranges::any_of(cpus, [&](int cpu) { return !share_a_core(roots, cpus.front(), cpu); });

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot start the test's threads");
  const Fd readiness(ends[0]);
  {
    const Fd ready(ends[1]);
    loop->pid_ = ::fork();
    if (loop->pid_ < 0) return system_error("cannot start the test's threads");
    if (loop->pid_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::alarm(kLongestLifeSeconds);
      ::close(readiness.get());  // if the parent has died already, the threads' writes fail
      for (size_t i = 1; i < cpus.size(); ++i) std::thread(contend, i, cpus[i], ends[1]).detach();
      contend(0, cpus[0], ends[1]);
    }
  }
  for (size_t running = 0; running < cpus.size(); ++running) {
    if (char sign = 0; TEMP_FAILURE_RETRY(::read(readiness.get(), &sign, 1)) != 1) {
      return Error{.message = "cannot start the test's threads on CPUs " + format_cpu_list(cpus),
                   .fix = "Check the limit on tasks, and that those CPUs are online"};
    }
  }
  return loop;
}

ContendedLoop::~ContendedLoop() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

uint64_t ContendedLoop::shared_line() {
  return reinterpret_cast<uintptr_t>(&shared);
}

bool ContendedLoop::is_private_line(uint64_t address) {
  return address - reinterpret_cast<uintptr_t>(&unshared) < sizeof(unshared);
}

bool ContendedLoop::is_access(uint64_t ip) {
  return ip - reinterpret_cast<uintptr_t>(&load_word) < kFunctionBytes ||
         ip - reinterpret_cast<uintptr_t>(&exchange_word) < kFunctionBytes;
}

}  // namespace lw::cli
