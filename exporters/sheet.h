#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "exporters/words.h"

namespace lw {

// Harmless text that is set in lines of a limited width.
class Sheet {
 public:
  static constexpr std::string_view kIndent = "    ";

  struct Column {
    std::string_view title;
    bool right = false;
    std::vector<std::string> cells;
    size_t width = 0;
  };
  using Table = std::vector<Column>;

  explicit Sheet(size_t columns) : columns_(columns) {}

  void line(std::string_view line = {});
  // `text` after `lead`, with its further lines under its first.
  void wrapped(std::string lead, std::string_view text);
  void facts(std::string_view indent, const std::vector<words::Fact>& facts);
  // Narrows the widest columns until it fits. Under row i stands `below[i]`, if there is one.
  void table(Table table, std::span<const std::string> below = {});

  // Drops the columns that are empty, and sizes the others. Gives the table's width.
  static size_t measure(Table& table);

  [[nodiscard]] size_t columns() const { return columns_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  size_t columns_;
  std::string text_;
};

// A column with a cell for each item.
template <typename Items, typename Cell>
Sheet::Column column_of(const Items& items, std::string_view title, bool right, Cell cell) {
  Sheet::Column column{title, right};
  for (const auto& item : items) column.cells.push_back(cell(item));
  return column;
}

}  // namespace lw
