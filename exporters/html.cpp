#include "exporters/html.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "exporters/byte_map.h"
#include "exporters/columns.h"
#include "exporters/page_head.h"
#include "exporters/schema.h"
#include "exporters/untrusted.h"
#include "exporters/words.h"

namespace lw {
namespace html {
namespace {

using snapshot::Access;
using snapshot::Finding;
using snapshot::Snapshot;

constexpr size_t kMaxFindings = 100;
constexpr size_t kMaxRows = 64;
constexpr size_t kNameColumns = 120;
constexpr size_t kShortColumns = 32;  // of a cell that does not wrap

template <typename Row>
struct Column {
  const char* title;
  const char* style;
  Markup (*cell)(const Row&);
};

// Without the columns that are empty.
template <typename Row>
Markup table(const std::vector<Row>& rows, std::initializer_list<Column<Row>> columns) {
  std::vector<Markup> lines(rows.size() + 1);
  for (const auto& [title, style, cell] : columns) {
    if (std::ranges::all_of(
            rows, [&, cell = cell](const Row& row) { return cell(row).source().empty(); }))
      continue;
    lines[0] += tag("th", {{"class", std::string_view(style) == "number" ? style : ""}}, title);
    for (size_t i = 0; i < rows.size(); ++i)
      lines[i + 1] += tag("td", {{"class", style}}, cell(rows[i]));
  }
  Markup body;
  for (const Markup& line : lines) body += tag("tr", line);
  return tag("div", {{"class", "scroll"}}, tag("table", {{"class", "list"}}, body));
}

Markup badge(std::string_view style, const Markup& text) {
  return tag("span", {{"class", fmt::format("badge {}", style)}}, text);
}

Markup bar(double fraction) {
  const std::string width = fmt::format("{:.1f}%", 100 * fraction);
  return tag("svg", {{"class", "bar"}}, tag("rect", {{"width", width}, {"height", "100%"}}, {})) +
         words::percent(fraction);
}

// Shortened, with the whole of it as a tooltip.
Markup name(std::string_view shown, std::string_view whole, size_t columns = kNameColumns) {
  return shown.empty() ? Markup() : tag("bdi", {{"title", whole}}, shorten(shown, columns));
}

Markup number(std::optional<uint64_t> value) {
  return value ? words::number(*value) : "";
}

// What stands between backticks is code.
Markup prose(const std::string& text) {
  if (std::ranges::count(text, '`') % 2) return text;
  Markup out;
  bool code = false;
  for (const absl::string_view part : absl::StrSplit(text, '`')) {
    out += std::exchange(code, !code) ? tag("code", std::string(part)) : std::string(part);
  }
  return out;
}

Markup facts(const std::vector<words::Fact>& facts) {
  Markup items;
  for (const auto& [label, text] : facts) {
    items += tag("dt", {{"class", label}}, label) + tag("dd", prose(text));
  }
  return tag("dl", items);
}

Markup accesses(const words::Rows& rows) {
  using A = const Access&;
  Markup out = table<Access>(
      rows.shown, {{"Offset", "number", [](A a) -> Markup { return fmt::format("+{}", a.offset); }},
                   {"Bytes", "number", [](A a) { return number(a.size); }},
                   {"Op", "short", [](A a) -> Markup { return schema::name_of(a.op); }},
                   {"Field", "code", [](A a) { return name(a.data, a.data); }},
                   {"Function", "code", [](A a) { return name(a.site.function, a.site.function); }},
                   {"Source", "code short",
                    [](A a) { return name(words::place(a.site), a.site.file, kShortColumns); }},
                   {"Threads", "short",
                    [](A a) { return name(words::threads(a), words::threads(a), kShortColumns); }},
                   {"Samples", "number", [](A a) { return number(a.samples); }},
                   {"Traps", "number", [](A a) { return a.traps ? number(a.traps) : ""; }},
                   {"Local HITM", "number", [](A a) { return number(a.local_hitm); }},
                   {"Remote HITM", "number", [](A a) { return number(a.remote_hitm); }},
                   {"Mean cycles", "number", [](A a) { return number(a.latency_cycles); }}});
  if (rows.hidden) out += tag("p", "And " + words::count(rows.hidden, "rarer access") + ".");
  return out;
}

Markup levels(const std::string& title, const std::vector<words::LevelRow>& rows) {
  if (rows.empty()) return {};
  using R = const words::LevelRow&;
  return tag("h3", title) +
         table<words::LevelRow>(
             rows, {{"Served by", "short", [](R r) -> Markup { return words::level(r.level); }},
                    {"Part of the loads", "short", [](R r) { return bar(r.part); }},
                    {"Samples", "number", [](R r) { return number(r.samples); }},
                    {"Mean cycles", "number", [](R r) { return number(r.mean); }},
                    {"99th percentile", "number", [](R r) -> Markup { return r.p99; }}});
}

Markup verdict_badge(Verdict verdict) {
  return badge(schema::name_of(verdict), words::verdict(verdict));
}

Markup finding_section(const Snapshot& run, size_t index) {
  const Finding& finding = run.findings[index];
  Markup body =
      tag("h2", tag("span", fmt::format("#{}", index + 1)) + verdict_badge(finding.verdict) +
                    tag("span", words::share(finding.share, run.share_of)) +
                    tag("bdi", {{"class", "object"}}, words::object(finding.object)));
  if (!finding.fix.empty()) {
    body += tag("p", {{"class", "fix"}}, tag("b", "Fix: ") + prose(finding.fix));
  }
  const words::Rows rows = words::rows(finding, kMaxRows);
  body += byte_map(finding, run.line_size) + accesses(rows) +
          facts(words::facts(finding, rows, run.measured)) +
          levels("Loads of this line", words::levels(finding));
  return tag("section", {{"class", "finding"}, {"id", fmt::format("line-{}", index + 1)}}, body);
}

Markup overview(const Snapshot& run, size_t shown) {
  struct Entry {
    size_t rank;
    const Finding* finding;
  };
  std::vector<Entry> entries;
  entries.reserve(shown);
  for (size_t i = 0; i < shown; ++i) entries.push_back({i + 1, &run.findings[i]});
  using E = const Entry&;
  const auto link = [](E e) {
    return tag("a", {{"href", fmt::format("#line-{}", e.rank)}}, fmt::format("#{}", e.rank));
  };
  return tag("section",
             table<Entry>(
                 entries,
                 {{"Finding", "short", link},
                  {"Verdict", "short", [](E e) { return verdict_badge(e.finding->verdict); }},
                  {"Share", "short", [](E e) { return bar(e.finding->share); }},
                  {"Object", "", [](E e) { return name(words::object(e.finding->object), ""); }}}));
}

Markup baseline_section(const Snapshot& run, const Comparison& comparison) {
  Markup items;
  for (const Outcome& outcome : comparison.outcomes) {
    const std::string_view change = kChangeNames[static_cast<size_t>(outcome.change)];
    items += tag("dt", badge(change, change)) +
             tag("dd", words::outcome(outcome, comparison, run.share_of));
  }
  return tag("section", {{"id", "baseline"}},
             tag("h2", words::summary(comparison)) + tag("dl", items));
}

Markup run_section(const Snapshot& run) {
  Markup body = tag("h2", "The run") + facts(words::facts(run));
  if (run.share_of != snapshot::ShareOf::cpu_time) {
    Markup counters;
    for (size_t i = 0; i < kCounters.size(); ++i) {
      if (!(run.measured >> i & 1)) continue;
      counters += tag("p", {{"title", kCounters[i].meaning}},
                      tag("code", kCounters[i].name) + tag("span", number(run.totals[i])));
    }
    body += tag("h3", "Counters, in samples") + tag("div", {{"class", "counters"}}, counters);
  }
  for (const snapshot::Event& event : run.events) {
    body += levels("Load latency of " + event.name, words::levels(event));
  }
  return tag("section", {{"id", "run"}}, body);
}

std::string headline(const Snapshot& run) {
  if (run.findings.empty()) return words::nothing_found(run);
  return fmt::format("{}, with {}", words::count(run.findings.size(), "finding"),
                     words::share(run.findings, run.share_of));
}

}  // namespace
}  // namespace html

std::string render_html(const snapshot::Snapshot& snapshot, const Comparison* comparison) {
  using namespace html;
  const Snapshot run = harmless(snapshot);
  const size_t shown = std::min(run.findings.size(), kMaxFindings);
  Markup body = tag("p", {{"class", "brand"}}, "linewatch") + tag("h1", headline(run));
  if (comparison) body += baseline_section(run, *comparison);
  if (shown > 2) body += overview(run, shown);
  for (size_t i = 0; i < shown; ++i) body += finding_section(run, i);
  if (shown < run.findings.size()) body += tag("p", words::more_findings(run, shown));
  body += run_section(run);
  return fmt::format("{}{}\n</html>\n", kPageHead, tag("body", body).source());
}

}  // namespace lw
