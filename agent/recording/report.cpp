#include "recording/report.h"

#include <fmt/core.h>

#include "recording/gather.h"
#include "snapshot/ledger.h"
#include "snapshot/report.h"

namespace lw::recording {
namespace {

Result<> check_samples(const std::string& name, const Contents& contents, const Events& events) {
  if (events.has_samples) return {};
  const uint64_t samples = contents.others + contents.log.size() + contents.losses.unknown_event;
  const char* plural = samples == 1 ? "" : "s";
  if (!events.events.empty() && !samples) {
    return Error{
        fmt::format("{} has no memory samples: {} took none", name, events.events[0].encoding),
        "Record again with `perf c2c record` or `perf mem record`, for longer or with a lower "
        "--ldlat, while the program is busy"};
  }
  return Error{
      fmt::format("{} has {} sample{}, and no memory samples", name, samples, plural),
      "Record with `perf c2c record -- COMMAND` or `perf mem record -- COMMAND`. If perf finds "
      "no memory events, use `linewatch run -- COMMAND`"};
}

snapshot::Accounting accounting_of(const Contents& contents, const Replayed& replayed) {
  const Losses& losses = contents.losses;
  snapshot::Accounting accounting{
      .taken = contents.log.size() + contents.others + contents.filtered_by_perf,
      .filtered = replayed.filtered + contents.others + contents.filtered_by_perf,
      .lost = {{"ring_full", std::max(losses.records, losses.summarised)},
               {"in_hardware", losses.in_hardware},
               {"unknown_event", losses.unknown_event}},
      .throttles = losses.throttles,
      .collisions = losses.collisions};
  if (contents.trace_layout) accounting.lost["damaged"] = losses.damaged;
  for (const auto& [reason, count] : accounting.lost) accounting.taken += count;
  return accounting;
}

snapshot::Snapshot counters_of(const Contents& contents, const Events& events,
                               const Replayed& replayed) {
  snapshot::Snapshot snapshot{.source = events.source,
                              .share_of = replayed.by_latency ? snapshot::ShareOf::load_latency
                                                              : snapshot::ShareOf::samples,
                              .seconds = contents.timed ? double(contents.log.duration()) / 1e9 : 0,
                              .line_size = replayed.line_size,
                              .accounting = accounting_of(contents, replayed),
                              .notes = contents.header.warnings};
  for (const Events::Event& event : events.events) {
    snapshot.events.push_back({.name = event.name,
                               .encoding = event.encoding,
                               .measured = measured_counters(event.fields, event.ops),
                               .sample_rate = event.frequency});
    snapshot.measured |= snapshot.events.back().measured;
  }
  for (const auto& [key, row] : replayed.rows) {
    if (row.samples)
      add_row(snapshot.events[key.event].total, row, events.events[key.event].fields);
  }
  for (const snapshot::Event& event : snapshot.events) snapshot.totals += event.total.samples;
  return snapshot;
}

std::shared_ptr<const Recorded> files_of(const Contents& contents, const Options& options) {
  auto files = std::make_shared<Recorded>();
  files->symfs = options.symfs;
  files->cache = options.build_id_cache;
  files->build_ids = contents.header.build_ids;
  files->written = contents.written;
  files->kernel_symbol = contents.kernel_symbol;
  files->kernel_address = contents.kernel_address;
  return files;
}

// What the samples cannot tell must not pass for a selection that is empty.
Result<> check_selection(const Contents& contents, const Events& events,
                         const Selection& selection) {
  const auto lacks = [](const char* option, const char* what, const char* flag) {
    return usage_error(fmt::format("{} needs {}, which the recording lacks", option, what),
                       fmt::format("Leave it out, or record again with {}", flag));
  };
  const auto knows_cpu = [](const auto& task) { return task.key.cpu != LW_UNKNOWN_CPU; };
  if (selection.cpus && std::ranges::none_of(contents.tasks, knows_cpu)) {
    return lacks("-C", "the CPU of each sample", "--sample-cpu");
  }
  if (selection.cgroup && contents.cgroups.empty()) {
    return lacks("--cgroup", "the cgroup of each sample", "--all-cgroups");
  }
  if (selection.filter.min_latency && !(events.fields & LW_HAS_LATENCY)) {
    return lacks("--ldlat", "latencies", "-W");
  }
  return {};
}

}  // namespace

bool is_recording(std::string_view head) {
  return head.starts_with("PERFILE2") || head.starts_with("2ELIFREP") ||
         head.starts_with("PERFFILE");
}

Result<snapshot::Snapshot> report(Origin origin, const Options& options) {
  const std::string name = origin.name;
  Contents contents = LW_TRY(read(std::move(origin), options.progress));
  for (const std::string& warning : contents.header.warnings) options.warn(warning);
  const Events events = interpret(contents);
  LW_TRY(check_samples(name, contents, events));
  LW_TRY(check_selection(contents, events, options.selection));

  NameBook names({}, files_of(contents, options));
  Picker picker = LW_TRY(Picker::open(options.filter, contents, events, names.namer()));
  Breakdown breakdown(options.view.groupings);
  const Replayed replayed = LW_TRY(replay(contents, events, options.selection, options.line_size,
                                          {options.filter.text.empty() ? nullptr : &picker,
                                           breakdown.is_wanted() ? &breakdown : nullptr}));
  snapshot::Snapshot snapshot = counters_of(contents, events, replayed);
  snapshot.filter = options.filter.text;
  picker.add_notes(snapshot.notes);
  Profile profile(options.line_size, SIZE_MAX);
  gather(contents.log, replayed, names, options.view.show_all, profile);

  const auto path_of = [&](uint64_t cgroup, int /*pid*/) {
    const auto path = contents.cgroups.find(cgroup);
    return path == contents.cgroups.end() ? "" : path->second;
  };
  const FindingContext context{
      .total_weight = profile.total(),
      .line_size = options.line_size,
      .fields = events.fields,
      .nodes = contents.header.nodes,
      .thread_name = [&](Process& process,
                         int tid) { return replayed.tracker.thread_name(process, tid); },
      .workload = path_of,
      .cgroup_path = path_of};
  if (!add_findings({profile, breakdown, replayed.means, names, context, options.view}, snapshot)) {
    snapshot.notes.emplace_back(kNamingCutShort);
  }
  return snapshot;
}

}  // namespace lw::recording
