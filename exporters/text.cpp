#include "exporters/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "exporters/columns.h"
#include "exporters/schema.h"
#include "exporters/traffic.h"
#include "exporters/untrusted.h"
#include "exporters/words.h"

namespace lw {
namespace {

using snapshot::Access;
using snapshot::Finding;
using snapshot::Snapshot;

constexpr size_t kColumns = 100;
constexpr size_t kMaxFindings = 10;
constexpr size_t kMaxRows = 12;
constexpr size_t kMaxOutcomes = 20;
constexpr size_t kThreadColumns = 18;  // the kernel's 15 bytes, in quotes
constexpr size_t kMaxGroups = 30;
constexpr std::string_view kIndent = Sheet::kIndent;

// "in function, file:line", under the field.
std::string code_line(const Frame& site, size_t columns) {
  constexpr std::string_view kLead = "                           in ";
  const size_t room = std::max(columns, 2 * kLead.size()) - kLead.size();
  const std::string place = shorten(words::place(site), room / 2);
  const std::string function = shorten(site.function, room - display_width(place) - 2);
  if (function.empty() && place.empty()) return {};
  return fmt::format("{}{}{}{}", kLead, function, function.empty() || place.empty() ? "" : ", ",
                     place);
}

void put_accesses(Sheet& out, const words::Rows& rows) {
  const auto column = [&](std::string_view title, bool right, std::string (*cell)(const Access&)) {
    return column_of(rows.shown, title, right, cell);
  };
  using A = const Access&;
  Sheet::Table table = {
      column("offset", true, [](A a) { return fmt::format("+{}", a.offset); }),
      column("size", true, [](A a) { return a.size ? fmt::format("{} B", *a.size) : ""; }),
      column("op", false, [](A a) { return fmt::format("{:<5}", schema::name_of(a.op)); }),
      column("field", false, [](A a) { return a.data; }),
      column("function", false, [](A a) { return a.site.function; }),
      column("source", false, [](A a) { return words::place(a.site); }),
      column("threads", false, [](A a) { return shorten(words::threads(a), kThreadColumns); }),
      column("samples", true,
             [](A a) { return a.samples || !a.traps ? words::number(a.samples) : "watched"; }),
      column("cycles", true,
             [](A a) { return a.latency_cycles ? words::number(*a.latency_cycles) : ""; }),
  };
  // Long names are worth more whole on two lines than cut on one.
  std::vector<std::string> below;
  if (Sheet::measure(table) > out.columns()) {
    std::erase_if(table, [](const Sheet::Column& column) {
      return column.title == "function" || column.title == "source";
    });
    for (const Access& access : rows.shown) below.push_back(code_line(access.site, out.columns()));
  }
  out.table(std::move(table), below);
  if (rows.hidden) {
    out.line(fmt::format("{}and {}", kIndent, words::count(rows.hidden, "rarer access")));
  }
}

std::string levels(const Finding& finding) {
  std::vector<std::string> parts;
  for (const words::LevelRow& row : words::levels(finding)) {
    parts.push_back(fmt::format("{} {}", words::number(row.samples), words::level(row.level)));
    if (row.mean) {
      parts.back() += fmt::format(" ({})", words::count(*row.mean, "cycle"));
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void put_comparison(Sheet& out, const Snapshot& run, const Comparison& comparison) {
  out.wrapped("", words::summary(comparison));
  size_t shown = 0;
  size_t hidden = 0;
  for (const Outcome& outcome : comparison.outcomes) {
    // A long baseline does not hide the costliest new findings.
    const bool leads = !outcome.findings.empty() && outcome.findings[0] < kMaxFindings;
    if (++shown > kMaxOutcomes && !leads) {
      ++hidden;
      continue;
    }
    out.wrapped(fmt::format("{}{:<11}", kIndent, kChangeNames[static_cast<size_t>(outcome.change)]),
                words::outcome(outcome, comparison, run.share_of));
  }
  if (hidden) out.line(fmt::format("{}and {} more", kIndent, words::number(hidden)));
  out.line();
}

void put_counters(Sheet& out, const Snapshot& run) {
  constexpr size_t kAcross = 3;
  const size_t down = (std::popcount(run.measured) + kAcross - 1) / kAcross;
  Sheet::Table table;
  size_t placed = 0;
  for (size_t i = 0; i < kCounters.size(); ++i) {
    if (!(run.measured >> i & 1)) continue;
    const size_t row = placed++ % down;
    if (row == 0) {
      for (const bool right : {false, true}) {
        table.push_back({.right = right, .cells = std::vector<std::string>(down)});
      }
    }
    const std::string_view apart = table.size() > 2 ? kIndent : "";
    table[table.size() - 2].cells[row] = fmt::format("{}{}", apart, kCounters[i].name);
    table.back().cells[row] = words::number(run.totals[i]);
  }
  out.line("\nCounters, in samples");
  out.table(std::move(table));
}

}  // namespace

void put_finding(Sheet& out, const Snapshot& run, size_t index, size_t most_rows) {
  const Finding& finding = run.findings[index];
  out.wrapped(fmt::format("#{:<2} {}   {}   ", index + 1, words::verdict(finding.verdict),
                          words::share(finding.share, run.share_of)),
              words::object(finding.object));
  const words::Rows rows = words::rows(finding, most_rows);
  put_accesses(out, rows);
  std::vector<words::Fact> facts = words::facts(finding, rows, run.measured);
  if (!finding.levels.empty()) facts.push_back({"Loads", levels(finding)});
  if (!finding.fix.empty()) facts.push_back({"Fix", finding.fix});
  out.facts(kIndent, facts);
  out.line();
}

void put_groups(Sheet& out, const snapshot::Grouping& grouping, size_t most) {
  using G = const snapshot::Group&;
  const auto shown = std::span(grouping.groups).first(std::min(most, grouping.groups.size()));
  const auto number = [](std::optional<uint64_t> value) {
    return value ? words::number(*value) : "";
  };
  const bool by_function = std::ranges::contains(grouping.keys, "function");
  out.table({
      column_of(shown, "share", true, [](G g) { return words::percent(g.share); }),
      column_of(shown, "samples", true, [](G g) { return words::number(g.samples); }),
      column_of(shown, "cycles", true, [&](G g) { return number(g.latency_cycles); }),
      column_of(shown, "HITM", true, [&](G g) { return number(g.hitm); }),
      column_of(shown, "level", false, [](G g) { return words::level(g.level); }),
      column_of(shown, "pid", true, [](G g) { return g.pid ? std::to_string(g.pid) : ""; }),
      column_of(shown, "process", false, [](G g) { return g.process; }),
      column_of(shown, "workload", false, [](G g) { return g.workload; }),
      column_of(shown, "function", false,
                [&](G g) { return by_function && g.function.empty() ? "?" : g.function; }),
      column_of(shown, "module", false, [](G g) { return g.module; }),
  });
  if (shown.size() < grouping.groups.size()) {
    out.line(fmt::format("{}and {} more", kIndent, grouping.groups.size() - shown.size()));
  }
}

void put_latencies(Sheet& out, const snapshot::Event& event) {
  constexpr double kBarColumns = 30;
  Sheet::Table table = {{"level"},       {"mean", true}, {"99%", true},
                        {"loads", true}, {"", true},     {""}};
  for (const words::LevelRow& row : words::levels(event)) {
    size_t i = 0;
    for (const std::string& cell :
         {std::string(words::level(row.level)), words::number(*row.mean), row.p99,
          words::number(row.samples), words::percent(row.part),
          std::string(static_cast<size_t>(row.part * kBarColumns), '#')}) {
      table[i++].cells.push_back(cell);
    }
  }
  if (table[0].cells.empty()) return;
  out.line(fmt::format("\nLoad latency of {}, in cycles", shorten(event.name, out.columns() / 2)));
  out.table(std::move(table));
}

std::string render_text(const Snapshot& snapshot, const Comparison* comparison) {
  const Snapshot run = harmless(snapshot);
  Sheet out(kColumns);
  if (comparison) put_comparison(out, run, *comparison);
  const size_t shown = run.show_all ? run.findings.size() : kMaxFindings;
  for (size_t i = 0; i < std::min(run.findings.size(), shown); ++i)
    put_finding(out, run, i, kMaxRows);
  const std::string closing =
      run.findings.empty() ? words::nothing_found(run) : words::more_findings(run, shown);
  if (!closing.empty()) {
    out.wrapped("", closing);
    out.line();
  }
  for (const snapshot::Grouping& grouping : run.groupings) {
    out.wrapped("", words::grouping(run, grouping));
    put_groups(out, grouping, run.show_all ? SIZE_MAX : kMaxGroups);
    out.line();
  }
  out.facts("", words::facts(run));
  if (run.share_of != snapshot::ShareOf::cpu_time) put_counters(out, run);
  for (const snapshot::Event& event : run.events) put_latencies(out, event);
  put_traffic(out, run);
  return out.text();
}

}  // namespace lw
