#include "exporters/sheet.h"

#include <fmt/core.h>

#include <algorithm>

#include "exporters/columns.h"

namespace lw {
namespace {

constexpr std::string_view kGap = "  ";
constexpr size_t kNarrowestColumn = 4;
constexpr size_t kNarrowestText = 20;

}  // namespace

void Sheet::line(std::string_view line) {
  text_.append(line.substr(0, line.find_last_not_of(' ') + 1)).push_back('\n');
}

void Sheet::wrapped(std::string lead, std::string_view text) {
  if (text.empty()) line(lead);
  for (const std::string& part :
       wrap(text, std::max(columns_, lead.size() + kNarrowestText) - lead.size())) {
    line(lead + part);
    lead.assign(lead.size(), ' ');
  }
}

void Sheet::facts(std::string_view indent, const std::vector<words::Fact>& facts) {
  std::string_view last;
  for (const auto& [label, text] : facts) {
    const bool repeated = label == last && label != "Note" && label != "Warning";
    wrapped(fmt::format("{}{:<10}", indent, repeated ? "" : fmt::format("{}:", label)), text);
    last = label;
  }
}

size_t Sheet::measure(Table& table) {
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

void Sheet::table(Table table, std::span<const std::string> below) {
  for (size_t total = measure(table); total > columns_; --total) {
    size_t& widest = std::ranges::max_element(table, {}, &Column::width)->width;
    if (widest <= kNarrowestColumn) break;
    --widest;
  }
  if (table.empty()) return;
  const bool titled = !table[0].title.empty();
  for (size_t row = titled ? 0 : 1; row <= table[0].cells.size(); ++row) {
    std::string text(kIndent);
    for (const Column& column : table) {
      const std::string cell = shorten(row ? column.cells[row - 1] : column.title, column.width);
      const std::string padding(column.width - display_width(cell), ' ');
      text.append(column.right ? padding + cell : cell + padding).append(kGap);
    }
    line(text);
    if (row && row <= below.size() && !below[row - 1].empty()) line(below[row - 1]);
  }
}

}  // namespace lw
