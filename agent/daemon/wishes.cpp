#include "daemon/wishes.h"

#include <fmt/core.h>

#include <algorithm>

namespace lw {
namespace {

constexpr size_t kUsesOfAttachedView = 20'000;

// What the agent leaves out that is wished for; empty if nothing.
std::string shortfall(const protocol::Wish& wish, const Pipeline& pipeline) {
  const Options& own = pipeline.options();
  const Selection& selection = own.selection;
  const std::string& source = pipeline.source_name();
  if (wish.source != "auto" && wish.source != source &&
      !(wish.source == "hardware" && source != "timer")) {
    return "with the source " + source;
  }
  if (selection.cgroup &&
      (wish.cgroup.empty() || !is_within(wish.cgroup, path_of(*selection.cgroup)))) {
    return "the cgroup " + path_of(*selection.cgroup);
  }
  if (!selection.pids.empty()) return "some processes";
  if (!selection.cpus.empty()) return "the CPUs " + format_cpu_list(selection.cpus);
  if (wish.ops & ~own.request.ops) return own.request.ops == LW_OP_LOAD ? "loads" : "stores";
  if (!own.request.user || !own.request.kernel)
    return own.request.user ? "user code" : "the kernel";
  if (!own.request.specs.empty() || own.request.ldlat) return "events of its own choice";
  return {};
}

Result<> check_namespace(const protocol::Wish& wish, const Pipeline& pipeline) {
  if (wish.pids.empty() || wish.pid_namespace == pid_namespace(pipeline.options().roots)) return {};
  return Error{"the agent is in another pid namespace", "Select with --cgroup",
               protocol::kNotCovered};
}

}  // namespace

Result<ViewSpec> view_for(const protocol::Wish& wish, const Pipeline& pipeline) {
  LW_TRY(check_namespace(wish, pipeline));
  ViewSpec spec{.filter = LW_TRY(filter::parse_if_any(wish.filter))};
  spec.scope = LW_TRY(filter::parse_if_any(wish.scope));
  if (const std::string only = shortfall(wish, pipeline); !only.empty()) {
    if (!wish.insists) return Error{"the agent samples only " + only, "", protocol::kNotCovered};
    spec.notes.push_back(fmt::format("The agent samples only {}.", only));
  }
  if (!wish.cgroup.empty() && !pipeline.knows_cgroup(wish.cgroup)) {
    return Error{"the agent sees no cgroup " + wish.cgroup,
                 "Name one of the hierarchy that its workloads are named by",
                 protocol::kNotCovered};
  }
  spec.pids = wish.pids;
  spec.cgroup = wish.cgroup;
  spec.ops = wish.ops;
  spec.watchpoints = wish.watchpoints;
  spec.double_lines = wish.double_lines;
  spec.frequency = wish.frequency ? wish.frequency : pipeline.rate_on_demand();
  spec.max_uses = kUsesOfAttachedView;
  if (wish.half_life_seconds > 0) spec.half_life = from_seconds(wish.half_life_seconds);
  spec.report = wish.report;
  return spec;
}

Result<snapshot::Snapshot> history_for(const protocol::Wish& wish, Pipeline& pipeline) {
  LW_TRY(check_namespace(wish, pipeline));
  snapshot::Snapshot report = pipeline.history(from_seconds(wish.since_seconds), wish.pids);
  const auto in_cgroup = [&](const std::string& path) { return is_within(path, wish.cgroup); };
  std::erase_if(report.findings, [&](const snapshot::Finding& finding) {
    return !wish.cgroup.empty() && std::ranges::none_of(finding.cgroups, in_cgroup);
  });
  sort_findings(report, wish.report.sort);
  report.notes.push_back(fmt::format(
      "These are the agent's findings of the last {:.0f} s, each as it was at its peak. Shares are "
      "of all that the agent samples, and the totals are since it started.",
      wish.since_seconds));
  return report;
}

}  // namespace lw
