#include "sources/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "sources/ticks.h"

namespace lw {
namespace {

constexpr uint64_t kInitialPidNamespace = 0xEFFFFFFC;
static_assert(pmu::kMaxEvents <= LW_MAX_EVENTS);

uint32_t own_pid_namespace(const Roots& roots) {
  const uint64_t own = pid_namespace(roots);
  return own == kInitialPidNamespace ? 0 : own;
}

// Room for half a second of ticks, and for one burst of traps with their stacks.
size_t bpf_ring_bytes(const Source::Settings& settings, bool timer, size_t cpus) {
  const perf_event_attr& attr = settings.plan.events[0].attr;
  const uint64_t hertz = !timer      ? 0
                         : attr.freq ? attr.sample_freq
                                     : 1'000'000'000 / attr.sample_period;
  const size_t ticks = std::min<size_t>(cpus * hertz / 2 * sizeof(lw_registers), cpus << 16);
  const size_t least = settings.watchpoints || hertz > 1000 ? 512 << 10 : 128 << 10;
  return std::bit_ceil(std::max(ticks, least));
}

// A process takes about 6 KiB of records to start. Small machines can afford more for each CPU.
size_t side_band_bytes(size_t cpus) {
  const size_t least = std::max(32 << 10, ::getpagesize());
  return std::clamp<size_t>(std::bit_floor((2 << 20) / cpus), least, 512 << 10);
}

// A record takes 64 bytes, so the least holds half a second at the rate of `top`.
size_t trace_bytes(const pmu::Event& event) {
  const uint64_t hertz = event.busy_rate / event.attr.sample_period;
  const size_t least = std::max(64 << 10, 2 * ::getpagesize());
  return std::clamp<size_t>(std::bit_ceil(hertz * 16), least, 4 << 20);
}

}  // namespace

Result<std::unique_ptr<Source>> Source::open(const Settings& settings) {
  if (std::optional<Scope> narrow = narrow_scope(settings.roots, settings.selection)) {
    auto source = open(settings, std::move(*narrow));
    // IBS follows neither tasks nor cgroups before Linux 6.2.
    const int code = source ? 0 : source.error().code;
    if (code != EINVAL && code != EOPNOTSUPP && code != ENOENT && code != EMFILE) return source;
  }
  return open(settings, wide_scope(settings.selection));
}

Result<std::unique_ptr<Source>> Source::open(const Settings& settings, Scope scope) {
  std::unique_ptr<Source> source(new Source);
  const bool timer = settings.plan.source == "timer";
  const pmu::Event& first = settings.plan.events[0];
  const CpuList possible = system_cpus(settings.roots, "possible");
  if (possible.empty()) {
    return Error{.message = fmt::format("{}/devices/system/cpu lists no CPUs", settings.roots.sys),
                 .fix = "Mount sysfs there, or name its place with --sysfs"};
  }
  const size_t cpus = std::max<size_t>(possible.back() + 1, settings.least_cpus);
  source->name_ = settings.plan.source;
  source->programs_ = LW_TRY(Programs::load({.roots = settings.roots,
                                             .config = source->configure(settings, scope),
                                             .selected = settings.selection.pids,
                                             .cpus = cpus,
                                             .sampler = timer            ? Sampler::timer
                                                        : first.is_trace ? Sampler::none
                                                                         : Sampler::memory,
                                             .needs_sample_flags = settings.plan.needs_sample_flags,
                                             .watchpoints = settings.watchpoints,
                                             .ring_bytes = bpf_ring_bytes(settings, timer, cpus)}));
  Programs& programs = *source->programs_;
  if (first.is_trace) {
    const Selection& selection = settings.selection;
    source->traces_.emplace(
        TraceReader::Settings{.roots = settings.roots,
                              .pids = scope.bpf_by_pid ? selection.pids : std::vector<int>{},
                              .cgroup = scope.bpf_by_cgroup ? selection.cgroup : std::nullopt,
                              .has_kernels_ids = !own_pid_namespace(settings.roots)},
        settings.cgroups);
  } else if (!timer) {
    source->tables_.emplace(programs.cpus(), programs.tables(), source->fields_ & LW_HAS_LATENCY);
  }
  source->event_set_ =
      LW_TRY(EventSet::open({.roots = settings.roots,
                             .events = settings.plan.events,
                             .allowed = allowed_cpus(settings.roots, settings.selection),
                             .program = programs.sample_program(),
                             .ring_bytes = side_band_bytes(cpus),
                             .trace_bytes = first.is_trace ? trace_bytes(first) : 0},
                            std::move(scope)));
  return source;
}

lw_config Source::configure(const Settings& settings, const Scope& scope) {
  lw_config config{.cgroup = scope.bpf_by_cgroup ? settings.selection.cgroup->id : 0,
                   .pid_namespace = own_pid_namespace(settings.roots),
                   .v1_hierarchy = settings.cgroups.v1() ? settings.cgroups.v1()->id : 0,
                   .use_v2 = settings.cgroups.v2().has_value(),
                   .by_pid = scope.bpf_by_pid};
  for (const pmu::Event& planned : settings.plan.events) {
    auto event = std::ranges::find(events_, planned.name, &Event::name);
    if (event == events_.end()) event = events_.insert(event, {.name = planned.name});
    event->encoding += (event->encoding.empty() ? "" : " ") + planned.encoding;
    event->fields |= planned.fields;
    event->ops |= planned.ops;
    fields_ |= planned.fields;
    config.events[config.event_count++] = {
        .config = planned.attr.config,
        .implied_mask = planned.implied_mask,
        .implied_bits = planned.implied_bits,
        .type = planned.attr.type,
        .fields = planned.fields,
        .filter = {planned.min_latency, uint8_t(planned.ops), settings.plan.user,
                   settings.plan.kernel},
        .index = index_of_planned_.emplace_back(event - events_.begin())};
  }
  native_filter_ = config.events[0].filter;
  return config;
}

// Samples first: whatever a process did before one of them is then sure to be in the side band.
Batch Source::drain() {
  Batch batch;
  if (tables_) tables_->drain(batch, fates_);
  drain_ticks_and_traps(*programs_, native_filter_, batch, fates_);
  // Right away, since a tick that comes later is in no batch yet.
  ticks_ = {};
  for (lw_cpu& cpu : programs_->cpus()) {
    ticks_.filtered += std::atomic_ref(cpu.ticks_filtered).load();
    ticks_.ring_full += std::atomic_ref(cpu.ticks_lost).load();
    ticks_.lost_traps += std::atomic_ref(cpu.traps_lost).load();
    ticks_.taken += std::atomic_ref(cpu.ticks).load();
  }
  if (traces_) {
    traces_->drain(*event_set_, programs_->slots(), native_filter_, batch, fates_);
  } else {
    batch.changes = event_set_->drain();
  }
  std::ranges::sort(batch.observations, {}, [](const Observation& o) { return o.sample.time; });
  std::ranges::sort(batch.traps, {}, [](const Trap& trap) { return trap.access.sample.time; });
  return batch;
}

std::vector<PerfReading> Source::read() const {
  std::vector<PerfReading> sums(events_.size());
  const std::vector<PerfReading> readings = event_set_->read();
  for (size_t i = 0; i < readings.size(); ++i) sums[index_of_planned_[i]] += readings[i];
  return sums;
}

Fates Source::fates() const {
  Fates fates = fates_;
  fates.filtered += ticks_.filtered;
  fates.ring_full += ticks_.ring_full;
  fates.taken += ticks_.taken;
  fates.lost_traps = ticks_.lost_traps;
  return fates;
}

size_t Source::kernel_bytes() const {
  return programs_->map_bytes() + event_set_->ring_bytes();
}

}  // namespace lw
