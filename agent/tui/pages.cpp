#include "tui/pages.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "exporters/columns.h"
#include "exporters/lanes.h"
#include "exporters/text.h"
#include "exporters/traffic.h"

namespace lw::tui {
namespace {

using snapshot::Finding;

Lines lines_of(const Sheet& sheet) {
  Lines lines = absl::StrSplit(sheet.text(), '\n');
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

// "requests, errors": without the object, which has its own column. Else the functions.
std::string fields_of(const Finding& finding) {
  std::vector<std::string> names;
  for (const bool by_function : {false, true}) {
    for (const snapshot::Access& access : finding.accesses) {
      std::string name = by_function ? access.site.function : access.data;
      if (name.starts_with(finding.object.name + "."))
        name.erase(0, finding.object.name.size() + 1);
      if (!name.empty() && !std::ranges::contains(names, name)) names.push_back(std::move(name));
    }
    if (!names.empty()) break;
  }
  return words::list(names, 3);
}

void put_bytes(Sheet& out, const Finding& finding, unsigned line_size) {
  constexpr unsigned kAcross = 64;
  constexpr std::string_view kMarks = ".rw#";
  const size_t label =
      std::clamp<size_t>(out.columns() - std::min<size_t>(out.columns(), kAcross + 2), 6, 24);
  const auto put = [&](const std::string& name, const std::string& bytes) {
    const std::string shown = name.empty() ? name : wrap(name, label).front();
    out.line(shown + std::string(label + 1 - display_width(shown), ' ') + bytes);
  };
  const std::vector<Lane> lanes = lanes_of(finding, line_size);
  for (unsigned start = 0; start < line_size; start += kAcross) {
    std::string ruler;
    for (unsigned byte = start; byte < start + kAcross; byte += 8)
      ruler += fmt::format("{:<8}", byte);
    put("byte", ruler);
    for (const Lane& lane : lanes) {
      std::string marks;
      for (const Lane::Byte& byte : std::span(lane.bytes).subspan(start, kAcross)) {
        marks += kMarks[byte.ops & LW_OP_RMW];
      }
      put(lane.detail + " " + lane.name, marks);
    }
  }
  put("", "r read   w written   # both");
}

}  // namespace

std::vector<GroupKeys> groupings_of_tabs() {
  return {{"pid", "workload"}, {"function"}, {"level"}};
}

Lines findings_page(const snapshot::Snapshot& run, size_t columns) {
  Sheet out(columns);
  if (run.findings.empty()) {
    out.line();
    out.wrapped(std::string(Sheet::kIndent), words::nothing_found(run));
    return lines_of(out);
  }
  using F = const Finding&;
  const std::vector<Finding>& all = run.findings;
  out.table({
      column_of(all, "share", true, [](F f) { return words::percent(f.share); }),
      column_of(all, "verdict", false, [](F f) { return words::verdict(f.verdict); }),
      column_of(all, "object", false,
                [](F f) { return f.object.name.empty() ? f.object.region : f.object.name; }),
      column_of(all, "where", false, fields_of),
      column_of(all, "process", false, [](F f) { return words::list(f.processes, 1); }),
  });
  return lines_of(out);
}

Lines finding_page(const snapshot::Snapshot& run, size_t index, size_t columns) {
  constexpr size_t kMostRows = 64;
  Sheet out(columns);
  put_finding(out, run, index, kMostRows);
  put_bytes(out, run.findings[index], run.line_size);
  return lines_of(out);
}

Lines groups_page(const snapshot::Snapshot& run, size_t tab, size_t columns) {
  Sheet out(columns);
  const GroupKeys keys = groupings_of_tabs().at(tab);
  const auto grouping = std::ranges::find(run.groupings, keys, &snapshot::Grouping::keys);
  if (grouping == run.groupings.end()) return {};
  if (grouping->groups.empty()) {
    out.line();
    out.wrapped(std::string(Sheet::kIndent), words::grouping(run, *grouping));
  }
  put_groups(out, *grouping, SIZE_MAX);
  if (keys[0] == "level") {
    for (const snapshot::Event& event : run.events) put_latencies(out, event);
    put_traffic(out, run);
  }
  return lines_of(out);
}

Lines source_page(const snapshot::Snapshot& run, size_t columns) {
  Sheet out(columns);
  out.line();
  out.facts("", words::facts(run));
  return lines_of(out);
}

}  // namespace lw::tui
