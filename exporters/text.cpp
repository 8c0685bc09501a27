#include "exporters/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "exporters/schema.h"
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
constexpr std::string_view kIndent = "    ";
constexpr std::string_view kGap = "  ";

void put_line(std::string& out, std::string_view line) {
  out.append(line.substr(0, line.find_last_not_of(' ') + 1)).push_back('\n');
}

// `text` after `lead`, with its further lines under its first.
void put_wrapped(std::string& out, std::string lead, std::string_view text) {
  if (text.empty()) put_line(out, lead);
  for (const std::string& line : wrap(text, kColumns - lead.size())) {
    put_line(out, lead + line);
    lead.assign(lead.size(), ' ');
  }
}

void put_facts(std::string& out, std::string_view indent, const std::vector<words::Fact>& facts) {
  std::string_view last;
  for (const auto& [label, text] : facts) {
    const bool repeated = label == last && label != "Note" && label != "Warning";
    put_wrapped(out, fmt::format("{}{:<10}", indent, repeated ? "" : fmt::format("{}:", label)),
                text);
    last = label;
  }
}

struct Column {
  std::string_view title;
  bool right = false;
  std::vector<std::string> cells;
  size_t width = 0;
};

// Drops the columns that are empty, and sizes the others. Gives the table's width.
size_t measure(std::vector<Column>& table) {
  std::erase_if(table, [](const Column& column) {
    return std::ranges::all_of(column.cells, &std::string::empty);
  });
  size_t total = kIndent.size() - kGap.size();
  for (Column& column : table) {
    column.width = column.title.size();
    for (const std::string& cell : column.cells) {
      column.width = std::max(column.width, display_width(cell));
    }
    total += kGap.size() + column.width;
  }
  return total;
}

// Narrows the widest columns until the table fits. Under row i stands `below[i]`, if there is one.
void put_table(std::string& out, std::vector<Column> table,
               std::span<const std::string> below = {}) {
  for (size_t total = measure(table); total > kColumns; --total) {
    --std::ranges::max_element(table, {}, &Column::width)->width;
  }
  if (table.empty()) return;
  const bool titled = !table[0].title.empty();
  for (size_t row = titled ? 0 : 1; row <= table[0].cells.size(); ++row) {
    std::string line(kIndent);
    for (const Column& column : table) {
      const std::string cell = shorten(row ? column.cells[row - 1] : column.title, column.width);
      const std::string padding(column.width - display_width(cell), ' ');
      line.append(column.right ? padding + cell : cell + padding).append(kGap);
    }
    put_line(out, line);
    if (row && row <= below.size() && !below[row - 1].empty()) put_line(out, below[row - 1]);
  }
}

// "in function, file:line", under the field.
std::string code_line(const Frame& site) {
  constexpr std::string_view kLead = "                           in ";
  const size_t room = kColumns - kLead.size();
  const std::string place = shorten(words::place(site), room / 2);
  const std::string function = shorten(site.function, room - display_width(place) - 2);
  if (function.empty() && place.empty()) return {};
  return fmt::format("{}{}{}{}", kLead, function, function.empty() || place.empty() ? "" : ", ",
                     place);
}

void put_accesses(std::string& out, const words::Rows& rows) {
  const auto column = [&](std::string_view title, bool right, std::string (*cell)(const Access&)) {
    Column made{title, right};
    for (const Access& access : rows.shown) made.cells.push_back(cell(access));
    return made;
  };
  using A = const Access&;
  std::vector<Column> table = {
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
  if (measure(table) > kColumns) {
    std::erase_if(table, [](const Column& column) {
      return column.title == "function" || column.title == "source";
    });
    for (const Access& access : rows.shown) below.push_back(code_line(access.site));
  }
  put_table(out, std::move(table), below);
  if (rows.hidden) {
    put_line(out, fmt::format("{}and {}", kIndent, words::count(rows.hidden, "rarer access")));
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

void put_finding(std::string& out, const Snapshot& run, size_t index) {
  const Finding& finding = run.findings[index];
  put_wrapped(out,
              fmt::format("#{:<2} {}   {}   ", index + 1, words::verdict(finding.verdict),
                          words::share(finding.share, run.share_of)),
              words::object(finding.object));
  const words::Rows rows = words::rows(finding, kMaxRows);
  put_accesses(out, rows);
  std::vector<words::Fact> facts = words::facts(finding, rows, run.measured);
  if (!finding.levels.empty()) facts.push_back({"Loads", levels(finding)});
  if (!finding.fix.empty()) facts.push_back({"Fix", finding.fix});
  put_facts(out, kIndent, facts);
  out += '\n';
}

void put_comparison(std::string& out, const Snapshot& run, const Comparison& comparison) {
  put_wrapped(out, "", words::summary(comparison));
  size_t shown = 0;
  size_t hidden = 0;
  for (const Outcome& outcome : comparison.outcomes) {
    // A long baseline does not hide the costliest new findings.
    const bool leads = !outcome.findings.empty() && outcome.findings[0] < kMaxFindings;
    if (++shown > kMaxOutcomes && !leads) {
      ++hidden;
      continue;
    }
    put_wrapped(out,
                fmt::format("{}{:<11}", kIndent, kChangeNames[static_cast<size_t>(outcome.change)]),
                words::outcome(outcome, comparison, run.share_of));
  }
  if (hidden) put_line(out, fmt::format("{}and {} more", kIndent, words::number(hidden)));
  out += '\n';
}

void put_counters(std::string& out, const Snapshot& run) {
  constexpr size_t kAcross = 3;
  const size_t down = (std::popcount(run.measured) + kAcross - 1) / kAcross;
  std::vector<Column> table;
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
  out += "\nCounters, in samples\n";
  put_table(out, std::move(table));
}

void put_latencies(std::string& out, const snapshot::Event& event) {
  constexpr double kBarColumns = 30;
  std::vector<Column> table = {{"level"},       {"mean", true}, {"99%", true},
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
  out += fmt::format("\nLoad latency of {}, in cycles\n", shorten(event.name, kColumns / 2));
  put_table(out, std::move(table));
}

}  // namespace

std::string render_text(const Snapshot& snapshot, const Comparison* comparison) {
  const Snapshot run = harmless(snapshot);
  std::string out;
  if (comparison) put_comparison(out, run, *comparison);
  const size_t shown = run.show_all ? run.findings.size() : kMaxFindings;
  for (size_t i = 0; i < std::min(run.findings.size(), shown); ++i) put_finding(out, run, i);
  const std::string closing =
      run.findings.empty() ? words::nothing_found(run) : words::more_findings(run, shown);
  if (!closing.empty()) {
    put_wrapped(out, "", closing);
    out += '\n';
  }
  put_facts(out, "", words::facts(run));
  if (run.share_of != snapshot::ShareOf::cpu_time) put_counters(out, run);
  for (const snapshot::Event& event : run.events) put_latencies(out, event);
  return out;
}

}  // namespace lw
