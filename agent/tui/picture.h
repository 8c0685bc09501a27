#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What passes between the screen's logic and the terminal.
namespace lw::tui {

enum class Style : uint8_t { plain, heading, chosen, warning };

struct Row {
  std::string text;  // harmless; the terminal cuts what is too wide
  Style style = Style::plain;
};

struct Size {
  size_t columns = 80;
  size_t rows = 24;
};

struct Picture {
  std::vector<Row> rows;
  std::optional<size_t> cursor;  // its column in the last row, while something is typed
};

struct Key {
  enum Kind : uint8_t {
    byte,
    up,
    down,
    page_up,
    page_down,
    home,
    end,
    enter,
    escape,
    erase,
    tab,
    back_tab
  };
  Kind kind = byte;
  char value = 0;
};

}  // namespace lw::tui
