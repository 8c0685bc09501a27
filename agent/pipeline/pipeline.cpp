#include "pipeline/pipeline.h"

#include <fmt/core.h>
#include <malloc.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "sources/kernel_traits.h"
#include "sys/machine.h"
#include "sys/usage.h"

namespace lw {
namespace {

// A use with its line takes about 450 bytes.
constexpr size_t kUsesAlwaysOn = 20'000;
constexpr size_t kUsesOnDemand = 50'000;
// With fewer, files of /proc and /sys would fail to open, and seem to be missing.
constexpr uint64_t kLeastFiles = 64;

ViewSpec first_spec(const Options& options) {
  return {.filter = options.filter,
          .standing = options.always_on,
          .double_lines = options.double_lines,
          .max_uses = options.always_on ? kUsesAlwaysOn : kUsesOnDemand,
          .half_life = options.always_on ? kHalfLifeAlwaysOn : options.half_life,
          .remembers = options.always_on,
          .report = options.view};
}

// Often enough that a CPU's samples fit its share of the kernel's buffers.
Duration drain_interval(const Options& options, unsigned frequency, size_t events) {
  if (options.drain_interval) return *options.drain_interval;
  if (!frequency) return 10ms;
  const Duration filling = from_seconds(64.0 / frequency / double(events));
  return std::clamp<Duration>(filling, 5ms, options.always_on ? 250ms : 50ms);
}

}  // namespace

Result<std::unique_ptr<Pipeline>> Pipeline::start(Options options,
                                                  std::vector<snapshot::SourceStatus>& tried,
                                                  std::shared_ptr<Uncore> uncore) {
  if (const uint64_t files = allow_many_files(); files < kLeastFiles) {
    return Error{.message = fmt::format("only {} files may be open", files),
                 .fix = fmt::format("Raise `ulimit -n` to {} or more", kLeastFiles),
                 .code = EMFILE};
  }
  options.watchpoints &= kIsX86;
  auto cgroups = std::make_unique<CgroupNames>(options.roots, options.selection.cgroup);
  // A process may exit with its first samples, and its mappings may change before them.
  Tracker tracker(options.roots.proc);
  if (!options.selection.pids_await_exec) {
    for (const int pid : options.selection.pids) tracker.adopt(pid);
  }
  ChosenSource chosen = LW_TRY(choose_source(options, *cgroups, tried));
  tracker.distrust();
  std::unique_ptr<Pipeline> pipeline(new Pipeline(std::move(options), std::move(cgroups),
                                                  std::move(tracker), std::move(chosen), tried));
  if (!uncore) uncore = std::make_shared<Uncore>(pipeline->options_.uncore.events);
  pipeline->uncore_ = uncore;
  std::ranges::copy(uncore->notes(), std::back_inserter(pipeline->notes_));
  LW_TRY(pipeline->open_view(first_spec(pipeline->options_)))->start({});
  pipeline->serve_views();
  return pipeline;
}

Pipeline::Pipeline(Options options, std::unique_ptr<CgroupNames> cgroups, Tracker tracker,
                   ChosenSource chosen, std::vector<snapshot::SourceStatus> tried)
    : options_(std::move(options)),
      cgroups_(std::move(cgroups)),
      source_(std::move(chosen.source)),
      rate_(options_, *source_, chosen.frequency, chosen.on_demand),
      notes_(std::move(chosen.notes)),
      tried_(std::move(tried)),
      tracker_(std::move(tracker)),
      names_(options_.roots),
      standing_probes_(true, source_->event_set().sampled_cpus(),
                       options_.watchpoints && !hangs_on_limited_clock(options_.roots)),
      other_probes_(false, source_->event_set().sampled_cpus(), standing_probes_.is_safe()),
      readings_(source_->events().size()),
      tick_period_(options_.request.period.value_or(1'000'000'000 / std::max(rate_.hertz(), 1U))),
      drain_interval_(drain_interval(options_, rate_.hertz(), source_->events().size())),
      drains_(drain_interval_) {
  reviews_.due(started_);
  forgetting_.due(started_);
}

filter::Origin Pipeline::origin(bool standing) const {
  return {.name = "the source " + source_->name(),
          .fields = source_->fields(),
          .field_fix = source_->is_timer() ? "That takes a memory PMU; `linewatch doctor` tells "
                                             "whether this machine has one"
                                           : "`linewatch list` shows the events that -e can choose",
          .fact_fix = "Give that filter to `perf record`, and the file to `linewatch report`",
          .cgroup_ids = [this, standing](const std::string& path) {
            const std::vector<uint64_t> ids = cgroups_->ids(path);
            // The agent may start before a service does. No sample has this id.
            return ids.empty() && standing ? std::vector<uint64_t>{UINT64_MAX} : ids;
          }};
}

Result<> Pipeline::check(const filter::Expression& filter) const {
  LW_TRY(filter::compile(filter, origin(false)));
  return {};
}

Result<LiveView*> Pipeline::open_view(ViewSpec spec) {
  const LiveView::Parts parts{options_,
                              *source_,
                              tracker_,
                              *cgroups_,
                              names_,
                              origin(spec.standing),
                              spec.standing ? standing_probes_ : other_probes_,
                              drain_interval_,
                              [this] { return drain(); }};
  return views_.emplace_back(LW_TRY(LiveView::open(std::move(spec), parts))).get();
}

bool Pipeline::knows_cgroup(const std::string& path) const {
  return !cgroups_->ids(path).empty();
}

Result<LiveView*> Pipeline::add_view(ViewSpec spec) {
  LiveView* view = LW_TRY(open_view(std::move(spec)));
  serve_views();
  // Samples from before now have not met its filter.
  drain();
  read_events();
  view->start(progress());
  return view;
}

void Pipeline::remove_view(LiveView* view) {
  std::erase_if(views_, [&](const auto& other) { return other.get() == view; });
  serve_views();
  ::malloc_trim(0);
}

Result<> Pipeline::refilter(filter::Expression filter) {
  ViewSpec spec = first_spec(options_);
  spec.filter = std::move(filter);
  LW_TRY(add_view(std::move(spec)));
  std::swap(views_.front(), views_.back());
  remove_view(views_.back().get());
  return {};
}

unsigned Pipeline::attached_views() const {
  return std::count_if(views_.begin() + 1, views_.end(),
                       [](const auto& view) { return !view->spec().standing; });
}

Governor::Spent Pipeline::spent() const {
  return {Clock::now(), thread_cpu_time(), source_->fates().taken,
          source_->event_set().notices().records};
}

void Pipeline::change_rate(std::optional<unsigned> hertz) {
  if (!hertz) return;
  if (source_->is_trace()) drain();  // its records do not tell their period
  read_events();
  source_->event_set().set_frequency(*hertz);
  tick_period_ = 1'000'000'000 / *hertz;
  drain_interval_ = drain_interval(options_, *hertz, source_->events().size());
  drains_ = Every(drain_interval_);
}

void Pipeline::serve_views() {
  unsigned wanted = 0;
  for (const auto& view : views_) wanted = std::max(wanted, view->spec().frequency);
  change_rate(rate_.raise_to(wanted, spent()));
  source_->programs().slots().demand(
      std::ranges::all_of(views_, [](const auto& view) { return view->sieve().is_strict(); }),
      std::ranges::any_of(views_, [](const auto& view) { return view->sieve().needs_detail(); }));
}

void Pipeline::follow(std::vector<TaskChange> changes) {
  const EventSet& events = source_->event_set();
  for (const auto& view : views_) view->sieve().follow(changes);
  tracker_.add(std::move(changes));
  if (lost_records_ != events.notices().lost_records) tracker_.distrust();
  lost_records_ = events.notices().lost_records;
}

std::vector<Trap> Pipeline::drain() {
  Batch batch = source_->drain();
  follow(std::move(batch.changes));
  for (const auto& view : views_) {
    view->release();
    for (const lw_row& row : batch.rows) view->add(row);
  }
  for (const Observation& observation : batch.observations) {
    const lw_sample& sample = observation.sample;
    for (const auto& view : views_) {
      if (view->wants(observation))
        view->add(observation, tracker_.at(int(sample.pid), sample.time));
    }
  }
  tracker_.settle();
  return std::move(batch.traps);
}

// Views take turns, since they share a budget.
bool Pipeline::probe() {
  for (size_t tries = 0; tries < views_.size(); ++tries) {
    const size_t turn = (probe_turn_ + tries) % views_.size();
    if (!views_[turn]->probe()) continue;
    probe_turn_ = turn + 1;
    return true;
  }
  return false;
}

void Pipeline::maintain(Time now) {
  EventSet& events = source_->event_set();
  tracker_.sweep();
  if (events.follow_hotplug()) tracker_.distrust();
  if (!first_view().spec().half_life || !reviews_.due(now)) return;

  cgroups_->sweep();
  for (const auto& view : views_) view->review(now);
  read_events();
  change_rate(rate_.review(spent(), events.sampled_cpus()));
  if (forgetting_.due(now)) {
    names_.sweep();
    ::malloc_trim(0);
  }
}

bool Pipeline::run_until(Time deadline, int fd) {
  for (Time now = Clock::now(); now < deadline; now = Clock::now()) {
    if (drains_.due(now)) {
      drain();
      if (chores_.due(now)) maintain(now);
      for (const auto& view : views_) view->work(now);
    }
    const bool probing = probe();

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

}  // namespace lw
