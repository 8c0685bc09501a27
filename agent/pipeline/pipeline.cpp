#include "pipeline/pipeline.h"

#include <malloc.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "snapshot/report.h"
#include "sys/usage.h"

namespace lw {
namespace {

using snapshot::ShareOf;

// A use with its line takes about 450 bytes.
constexpr size_t kUsesAlwaysOn = 20'000;
constexpr size_t kUsesOnDemand = 50'000;

ShareOf share_of(const Source& source) {
  if (source.is_timer()) return ShareOf::cpu_time;
  return source.fields() & LW_HAS_LATENCY ? ShareOf::load_latency : ShareOf::samples;
}

std::vector<unsigned> fields_of(const Source& source) {
  std::vector<unsigned> fields;
  for (const Source::Event& event : source.events()) fields.push_back(event.fields);
  return fields;
}

// Often enough that a CPU's samples fit its share of the kernel's buffers.
Duration drain_interval(const Options& options, unsigned frequency, size_t events) {
  if (options.drain_interval) return *options.drain_interval;
  if (!frequency) return 10ms;
  const Duration filling = from_seconds(64.0 / frequency / double(events));
  return std::clamp<Duration>(filling, 5ms, options.always_on ? 250ms : 25ms);
}

bool is_readable(int fd) {
  pollfd interest{.fd = fd, .events = POLLIN};
  return ::poll(&interest, 1, 0) > 0;
}

}  // namespace

Result<std::unique_ptr<Pipeline>> Pipeline::start(Options options,
                                                  std::vector<snapshot::SourceStatus>& tried) {
  allow_many_files();
  CgroupNames cgroups(options.roots, options.selection.cgroup);
  ChosenSource chosen = LW_TRY(choose_source(options, cgroups, tried));
  return std::unique_ptr<Pipeline>(
      new Pipeline(std::move(options), std::move(cgroups), std::move(chosen), tried));
}

Pipeline::Pipeline(Options options, CgroupNames cgroups, ChosenSource chosen,
                   std::vector<snapshot::SourceStatus> tried)
    : options_(std::move(options)),
      cgroups_(std::move(cgroups)),
      source_(std::move(chosen.source)),
      frequency_(chosen.frequency),
      notes_(std::move(chosen.notes)),
      tried_(std::move(tried)),
      share_of_(share_of(*source_)),
      tracker_(options_.roots.proc),
      profile_(options_.double_lines ? 128 : 64,
               options_.always_on ? kUsesAlwaysOn : kUsesOnDemand),
      ledger_(cgroups_, fields_of(*source_), share_of_),
      names_(options_.roots),
      readings_(source_->events().size()),
      drains_(drain_interval(options_, frequency_, source_->events().size())),
      analyses_(options_.always_on ? 900ms : 20ms),
      analysis_(options_.always_on ? 0.0005 : 0.003, 10ms) {
  if (options_.watchpoints) {
    prober_.emplace(
        Prober::Parts{options_, *source_, tracker_, profile_, names_, [this] { return drain(); }});
  }
  if (options_.always_on && frequency_ && !options_.request.frequency &&
      !source_->event_set().follows_tasks()) {
    governor_.emplace(frequency_, source_->is_timer() ? 19us : 4us,
                      Governor::Spent{started_, thread_cpu_time()});
  }
  if (!options_.selection.pids_await_exec) {
    for (const int pid : options_.selection.pids) tracker_.adopt(pid);
  }
  reviews_.due(started_);
  ageing_.due(started_);
}

void Pipeline::drain_side_band() {
  EventSet& events = source_->event_set();
  tracker_.add(events.drain());
  if (lost_records_ != events.notices().lost_records) tracker_.distrust();
  lost_records_ = events.notices().lost_records;
}

// Samples first: whatever a process did before one of them is then sure to be in the side band.
std::vector<Trap> Pipeline::drain() {
  Batch batch = source_->drain();
  drain_side_band();
  for (const lw_row& row : batch.rows) ledger_.add(row);
  profile_.add_to_total(batch.weight);
  for (const Observation& observation : batch.observations) {
    profile_.add(observation, tracker_.at(int(observation.sample.pid), observation.sample.time));
  }
  tracker_.settle();
  return std::move(batch.traps);
}

Means Pipeline::means(bool running) const {
  unsigned ops = 0;
  for (const Source::Event& event : source_->events()) ops |= event.ops;
  Means means = means_of(source_->fields(), ops);
  means.watching = running && prober_ && !prober_->failure();
  return means;
}

void Pipeline::analyse(Time now) {
  const Duration before = thread_cpu_time();
  Assessment assessment = assess(profile_, means(true));
  suspects_ = std::move(assessment.suspects);
  // Naming starts now, while the processes and their files are still there.
  const std::vector<Problem> problems = find_problems(profile_, assessment.contended, names_);
  if (options_.always_on) ledger_.credit(problems, profile_, now);
  analysis_.spend(now, thread_cpu_time() - before);
}

void Pipeline::maintain(Time now) {
  EventSet& events = source_->event_set();
  tracker_.sweep();
  if (events.follow_hotplug()) tracker_.distrust();
  if (!options_.always_on || !reviews_.due(now)) return;

  ledger_.expire(now);
  read_events();
  if (governor_) {
    const Governor::Spent spent{now, thread_cpu_time(), source_->fates().taken};
    if (const auto rate = governor_->review(spent, events.sampled_cpus())) {
      events.set_frequency(frequency_ = *rate);
    }
  }
  if (ageing_.due(now)) {
    profile_.age();
    names_.sweep();
    ::malloc_trim(0);
  }
}

bool Pipeline::run_until(Time deadline, int fd) {
  for (Time now = Clock::now(); now < deadline; now = Clock::now()) {
    if (drains_.due(now)) {
      drain();
      if (chores_.due(now)) maintain(now);
      if (analyses_.due(now) && analysis_.allows(now)) analyse(now);
    }
    const bool probing = prober_ && prober_->step(suspects_);

    // A process that floods the side band is answered at a limited rate, and loses records.
    now = Clock::now();
    const bool listens = now >= side_band_.next();
    const Time wake = std::min({deadline, drains_.next(), listens ? deadline : side_band_.next()});
    const int64_t ns = probing ? 0 : std::chrono::nanoseconds(std::max(wake, now) - now).count();
    const timespec timeout{ns / 1'000'000'000, ns % 1'000'000'000};
    std::array<pollfd, 2> interests = {
        {{fd, POLLIN, 0}, {listens ? source_->event_set().wake_fd() : -1, POLLIN, 0}}};
    ::ppoll(interests.data(), interests.size(), &timeout, nullptr);
    if (interests[0].revents) return true;
    if (interests[1].revents && side_band_.due(Clock::now())) drain();
  }
  return false;
}

void Pipeline::read_events() {
  const uint64_t before = readings_[0].count;
  readings_ = source_->read();
  const uint64_t period =
      options_.request.period.value_or(1'000'000'000 / std::max(frequency_, 1U));
  expected_ticks_ += double(readings_[0].count - before) / double(period);
}

snapshot::Accounting Pipeline::accounting() const {
  const Fates fates = source_->fates();
  const EventSet::Notices& notices = source_->event_set().notices();
  snapshot::Accounting accounting{.taken = fates.taken + notices.bypassed,
                                  .filtered = fates.filtered,
                                  .evicted = {{"profile", profile_.evicted()}},
                                  .throttles = notices.throttles,
                                  .lost_process_records = notices.lost_records};
  if (!source_->is_timer()) {
    accounting.lost = {{"table_full", fates.table_full}, {"bypassed_bpf", notices.bypassed}};
    accounting.evicted["kernel"] = fates.evicted;
    return accounting;
  }
  accounting.lost = {{"ring_full", fates.ring_full}, {"watchpoint_burst", fates.during_burst}};
  accounting.expected = uint64_t(expected_ticks_);
  for (size_t miss = 1; miss < fates.misses.size(); ++miss) {
    accounting.no_address[std::string(decode::kMissNames[miss])] = fates.misses[miss];
  }
  return accounting;
}

snapshot::Snapshot Pipeline::counters() {
  drain();
  snapshot::Snapshot snapshot{.source = source_->name(),
                              .share_of = share_of_,
                              .line_size = profile_.line_size(),
                              .accounting = accounting(),
                              .sources = tried_,
                              .notes = notes_};
  snapshot.seconds = to_seconds(Clock::now() - started_);
  for (size_t i = 0; i < readings_.size(); ++i) {
    const Source::Event& event = source_->events()[i];
    snapshot.events.push_back({.name = event.name,
                               .encoding = event.encoding,
                               .measured = measured_counters(event.fields, event.ops),
                               .enabled_seconds = double(readings_[i].enabled_ns) / 1e9,
                               .running_seconds = double(readings_[i].running_ns) / 1e9,
                               .sample_rate = frequency_});
    snapshot.measured |= snapshot.events.back().measured;
  }
  ledger_.copy_to(snapshot);
  if (prober_) snapshot.watchpoints = prober_->stats();
  if (prober_ && prober_->failure()) {
    snapshot.notes.push_back("Watchpoints are not available (" + prober_->failure()->message +
                             "), so verdicts rest on samples alone.");
  }
  snapshot.agent = {.kernel_bytes = source_->kernel_bytes(),
                    .sampled_cpus = source_->event_set().sampled_cpus()};
  return snapshot;
}

snapshot::Snapshot Pipeline::finish(int fd) {
  source_->event_set().stop();
  read_events();
  drain();
  snapshot::Snapshot snapshot = counters();

  const FindingContext context{
      .total_weight = profile_.total(),
      .line_size = profile_.line_size(),
      .fields = source_->fields(),
      .nodes = numa_nodes(options_.roots),
      .thread_name = [&](Process& process, int tid) { return tracker_.thread_name(process, tid); },
      .workload = [&](uint64_t cgroup, int pid) { return cgroups_.path(cgroup, pid); }};
  add_findings(
      {profile_, means(false), names_, context, options_.view, [&] { return is_readable(fd); }},
      snapshot);
  return snapshot;
}

}  // namespace lw
