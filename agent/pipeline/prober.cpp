#include "pipeline/prober.h"

#include <algorithm>
#include <thread>

#include "pipeline/handovers.h"
#include "sys/usage.h"
#include "sys/waiter.h"

namespace lw {
namespace {

struct Policy {
  Duration cpu_time;     // for which a thread runs watched, its traps included
  Duration long_time;    // the same, for a burst that waits for the line's next busy spell
  Duration first_retry;  // doubles with each failure
  Duration last_retry;
  Duration recheck;  // of a confirmed line
};
constexpr Policy kAlwaysOn{kSurvey.cpu_time, kSurvey.cpu_time, 1s, 60s, 20s};
constexpr Policy kOnDemand{2ms, 10ms, 20ms, 5s, 2s};

constexpr unsigned kConfirmationTraps = 64;
constexpr unsigned kHandovers = 8;
constexpr Duration kSameTime = 50us;
// One of many objects is visited seldom; it is enough that each visit finds it taken.
constexpr unsigned kHandoversOfSpokesman = 4;
constexpr Duration kSameTimeForSpokesman = 1ms;
// One probe may fall in a moment when a thread was not running.
constexpr unsigned kProbesToClear = 5;
constexpr int kPromptRetries = 12;
constexpr unsigned kStacksPerBurst = 32;
constexpr unsigned kSurveyBytes = 8 * kWatchpointsPerThread;

const Policy& policy_of(bool always_on) {
  return always_on ? kAlwaysOn : kOnDemand;
}

// A burst that starts with a tick at the line may get only the end of a short spell, and spend its
// traps on the thread that leaves last. So after a failure, every other probe lies in wait instead.
bool lies_in_wait(const Options& options, unsigned failures) {
  const Policy& policy = policy_of(options.always_on);
  return failures % 2 && policy.long_time > policy.cpu_time;
}

bool is_written_by_company(const Line& line) {
  return line.several_threads && std::ranges::any_of(line.uses, &Use::writes);
}

// Most hot lines are one thread's own, or only read, and every program has some.
bool is_doubtful(const Line& line) {
  return line.watch.cleared && !line.watch.confirmed && !is_written_by_company(line);
}

}  // namespace

// A probe under way comes first, then lines never probed, then those due again.
const Suspect* Prober::choose(const std::vector<Suspect>& suspects, Time now) {
  absl::erase_if(probes_, [&](const auto& entry) {
    return std::ranges::find(suspects, entry.first, &Suspect::id) == suspects.end();
  });
  const Suspect* best = nullptr;
  std::pair<bool, int> best_rank;
  for (const Suspect& suspect : suspects) {
    const Line* line = parts_.profile.find(suspect.id);
    if (!line || line->watch.due > now) continue;
    if (is_doubtful(*line) && !probes_.contains(suspect.id) &&
        !parts_.allowance.allows_doubtful(now)) {
      continue;
    }
    const bool affordable = std::ranges::all_of(line->uses, [&](const Use& use) {
      return parts_.allowance.allows_process(use.process->pid, now);
    });
    const Watch& watch = line->watch;
    const std::pair rank(probes_.contains(suspect.id),
                         -(watch.failures + (watch.confirmed ? 3 : 0)));
    if (affordable && (!best || rank > best_rank)) {
      best = &suspect;
      best_rank = rank;
    }
  }
  return best;
}

std::vector<WatchedThread> Prober::plan(const Line& line, const std::vector<Candidate>& candidates,
                                        Probe& probe) const {
  const unsigned parts = parts_.profile.line_size() / kSurveyBytes;
  const Watch& watch = line.watch;
  std::vector<WatchedThread> confirmation = plan_confirmation(candidates, line, watch.failures % 2);
  // After a failure, what the surveys found still holds for a while.
  const bool surveyed = probe.surveys >= parts || (probe.surveys == 0 && watch.failures % 3 != 0);
  if (surveyed && probe.surveys % parts == 0 && !confirmation.empty()) {
    probe.complete = true;
    return confirmation;
  }
  // With no writer in sight, look again for writes alone: busy readers then trap nothing.
  const unsigned survey = probe.surveys++;
  return plan_survey(candidates, survey % parts * kSurveyBytes, survey >= parts);
}

// A line that is busy only now and then is best watched just after a tick has found it so.
void Prober::await_activity(const Line& line) {
  const uint64_t busiest = std::ranges::max_element(line.uses, {}, [](const Use& use) {
                             return use.amount.samples;
                           })->ip;
  Programs& programs = parts_.source.programs();
  parts_.drain();  // which may move or evict the line
  programs.burst().awaited_ip = busiest;
  wait_for_input(programs.ring_fd(),
                 Clock::now() + std::clamp<Duration>(parts_.drain_interval, 50ms, 200ms));
  programs.burst().awaited_ip = 0;
}

Result<std::vector<Trap>> Prober::fire(const std::vector<Candidate>& candidates,
                                       const std::vector<WatchedThread>& threads, unsigned traps,
                                       unsigned failures) {
  if (any_traced(candidates, parts_.options.roots)) return Error{.code = ENOSPC};
  if (!parts_.allowance.is_safe()) {
    return Error{"this kernel can hang when it ends a burst; Linux 6.17.8 and later are safe"};
  }
  if (!keep_hooks_) keep_hooks_ = LW_TRY(keep_scheduler_hooks());
  const Policy& policy = policy_of(parts_.options.always_on);
  const Duration cpu_time =
      lies_in_wait(parts_.options, failures) ? policy.long_time : policy.cpu_time;
  Programs& programs = parts_.source.programs();
  {
    const auto open = [&] {
      return Burst::open(threads, {traps, cpu_time}, programs.trap_program());
    };
    Result<Burst> opened = open();
    if (!opened && opened.error().code == ENOSPC) {
      // Until its exec, a new naming child holds the registers of our own last burst.
      std::this_thread::sleep_for(10ms);
      opened = open();
    }
    if (!opened) return opened.error();
    const Burst& burst = *opened;
    programs.burst() = {.stacks_left = kStacksPerBurst};
    burst.arm();
    // Threads that often sleep or wait for a CPU need longer to spend their time.
    std::this_thread::sleep_for(cpu_time * 3 / 2 + 1ms * (1 << std::min(failures, 4U)));
  }
  return parts_.drain();
}

void Prober::record(const std::vector<Candidate>& candidates, std::vector<Trap>& traps,
                    Probe& probe) {
  for (Trap& trap : traps) {
    lw_sample& sample = trap.access.sample;
    const auto thread = std::ranges::find(candidates, int(sample.tid), &Candidate::tid);
    if (trap.provisional || thread == candidates.end() || thread->process->ended) continue;
    if (sample.addr < thread->address) {  // it began in the line before
      sample.size -= thread->address - sample.addr;
      sample.addr = thread->address;
    }
    const Use* use = parts_.profile.add_trap(trap.access, thread->process);
    if (use && !trap.stack.empty() && thread->process->space) {
      probe.stacks.emplace_back(
          *use, Stack{trap.registers, std::move(trap.stack), thread->process->space->code()});
    }
  }
}

void Prober::conclude(Line& line, const Probe& probe) {
  const Policy& policy = policy_of(parts_.options.always_on);
  Watch& watch = line.watch;
  if (probe.handovers) {
    watch.handovers += probe.handovers;
    watch.confirmed = std::min(watch.confirmed + 1, 100);
    watch.failures = 0;
    watch.due = Clock::now() + policy.recheck * (parts_.options.always_on ? 1 : watch.confirmed);
    return;
  }
  uint16_t& outcomes = probe.traps ? watch.cleared : watch.silent;
  outcomes = std::min(outcomes + 1, 100);
  stats_.cleared_lines += probe.traps && watch.cleared == kProbesToClear && !watch.confirmed;
  watch.failures = watch.failures < 600 ? watch.failures + 1 : 25;
  // A line that has all that contention takes gets more chances before the pauses grow.
  const int doublings = watch.failures - 1 - (is_written_by_company(line) ? kPromptRetries : 0);
  watch.due = Clock::now() +
              std::min(policy.first_retry * (1 << std::clamp(doublings, 0, 12)), policy.last_retry);
  // The agent tells of the present: contention may end while the line stays hot.
  if (parts_.options.always_on && watch.failures >= 4) watch.confirmed = watch.handovers = 0;
  if (!watch.confirmed && !line.transfers && watch.failures > 1 && probe.traps) {
    for (Use& use : line.uses) use.uncredited = {};
  }
}

bool Prober::step(const std::vector<Suspect>& suspects) {
  const Time now = Clock::now();
  const Suspect* suspect =
      failure_ || !parts_.allowance.allows(now) ? nullptr : choose(suspects, now);
  if (!suspect) return false;
  const Duration started = thread_cpu_time();
  const Line& chosen = *parts_.profile.find(suspect->id);
  if (parts_.source.is_timer() && !lies_in_wait(parts_.options, chosen.watch.failures)) {
    await_activity(chosen);
  }
  Line* line = parts_.profile.find(suspect->id);
  if (!line) return false;

  Probe& probe = probes_[suspect->id];
  std::vector<Candidate> candidates =
      candidates_for(*line, parts_.tracker, parts_.options, stats_.bursts / 2);
  std::erase_if(candidates, [&](const Candidate& thread) {
    return !parts_.allowance.allows_process(thread.process->pid, now);
  });
  if (candidates.size() < 2) {
    conclude(*line, {});
    probes_.erase(suspect->id);
    parts_.allowance.charge({.own_time = thread_cpu_time() - started}, now);
    return true;
  }
  const std::vector<WatchedThread> threads = plan(*line, candidates, probe);
  const uint64_t lost_before = parts_.source.fates().lost_traps;
  auto traps = fire(candidates, threads, probe.complete ? kConfirmationTraps : kSurvey.traps,
                    line->watch.failures);
  line = parts_.profile.find(suspect->id);
  if (!traps && traps.error().code != ENOSPC && traps.error().code != EMFILE) {
    failure_ = traps.error();
  }
  if (!traps || !line) {
    stats_.yields += !traps && traps.error().code == ENOSPC;
    if (line) conclude(*line, {});
    probes_.erase(suspect->id);
    return true;
  }

  ++stats_.bursts;
  ++line->watch.bursts;
  stats_.traps += traps->size();
  stats_.lost_traps += parts_.source.fates().lost_traps - lost_before;
  line->watch.traps += traps->size();
  probe.traps += traps->size();
  const bool spokesman = suspect->speaks_for_others;
  const unsigned handovers = count_handovers(*traps, spokesman ? kSameTimeForSpokesman : kSameTime);
  if (handovers >= (spokesman ? kHandoversOfSpokesman : kHandovers)) probe.handovers += handovers;
  record(candidates, *traps, probe);
  parts_.allowance.charge({.threads = candidates,
                           .traps = *traps,
                           .own_time = thread_cpu_time() - started,
                           .doubtful = !line->watch.confirmed && !is_written_by_company(*line)},
                          Clock::now());

  // A survey of the whole line may have been proof enough, or have found no writer twice.
  const unsigned parts = parts_.profile.line_size() / kSurveyBytes;
  const bool proven = probe.handovers || line->transfers;
  if (proven) {
    for (auto& [use, stack] : std::exchange(probe.stacks, {})) {
      parts_.names.add_stack(*line, use, std::move(stack));
    }
  }
  if (probe.complete || (probe.surveys % parts == 0 && proven) ||
      (probe.surveys >= 2 * parts && probe.surveys % parts == 0 &&
       plan_confirmation(candidates, *line, false).empty())) {
    conclude(*line, probe);
    probes_.erase(suspect->id);
  }
  return true;
}

}  // namespace lw
