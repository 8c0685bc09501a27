#include "tui/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>

#define NCURSES_NOMACROS
#include <curses.h>

#include "exporters/columns.h"

namespace lw::tui {
namespace {

enum Pair : short { kHeading = 1, kWarning };

constexpr std::pair<int, Key::Kind> kKeys[] = {
    {KEY_UP, Key::up},           {KEY_DOWN, Key::down},
    {KEY_PPAGE, Key::page_up},   {KEY_NPAGE, Key::page_down},
    {KEY_HOME, Key::home},       {KEY_END, Key::end},
    {KEY_ENTER, Key::enter},     {'\n', Key::enter},
    {'\r', Key::enter},          {'\33', Key::escape},
    {KEY_BACKSPACE, Key::erase}, {'\177', Key::erase},
    {'\b', Key::erase},          {'\t', Key::tab},
    {KEY_RIGHT, Key::tab},       {KEY_BTAB, Key::back_tab},
    {KEY_LEFT, Key::back_tab}};

void close_screen(SCREEN* screen) {
  ::endwin();
  ::delscreen(screen);
}

}  // namespace

bool Terminal::is_there() {
  return ::isatty(STDIN_FILENO) && ::isatty(STDOUT_FILENO);
}

Result<Terminal> Terminal::open() {
  // Names are UTF-8 whatever the locale, which sudo and containers often leave unset.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  Terminal terminal;
  terminal.screen_ = {::newterm(nullptr, stdout, stdin), close_screen};
  if (!terminal.screen_ || !::tigetstr("cup")) return Error{"the terminal is too simple"};
  ::cbreak();
  ::noecho();
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::set_escdelay(25);
  const char* no_colour = std::getenv("NO_COLOR");
  terminal.coloured_ = !(no_colour && *no_colour) && ::has_colors() && ::start_color() == OK &&
                       ::use_default_colors() == OK;
  if (terminal.coloured_) {
    ::init_pair(kHeading, COLOR_CYAN, -1);
    ::init_pair(kWarning, COLOR_YELLOW, -1);
  }
  return terminal;
}

Size Terminal::size() {
  if (winsize now{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &now) == 0 && now.ws_row && now.ws_col &&
                     ::is_term_resized(now.ws_row, now.ws_col)) {
    ::resizeterm(now.ws_row, now.ws_col);
  }
  return {size_t(COLS), size_t(LINES)};
}

void Terminal::draw(const Picture& picture) {
  const auto colour = [&](Pair pair) { return coloured_ ? COLOR_PAIR(pair) : 0; };
  const size_t columns = std::max(COLS, 4);
  ::erase();
  for (size_t y = 0; y < picture.rows.size(); ++y) {
    const auto& [text, style] = picture.rows[y];
    std::string shown = shorten(text, columns);
    if (style == Style::chosen) shown.append(columns - display_width(shown), ' ');
    ::attrset(style == Style::chosen    ? A_REVERSE
              : style == Style::heading ? A_BOLD | colour(kHeading)
              : style == Style::warning ? A_BOLD | colour(kWarning)
                                        : A_NORMAL);
    ::mvaddstr(int(y), 0, shown.c_str());
  }
  ::curs_set(picture.cursor.has_value());
  if (picture.cursor) ::move(int(picture.rows.size()) - 1, int(*picture.cursor));
  ::refresh();
}

std::optional<Key> Terminal::next_key() {
  for (int code = 0; (code = ::getch()) != ERR;) {
    const auto* known = std::ranges::find(kKeys, code, &std::pair<int, Key::Kind>::first);
    if (known != std::end(kKeys)) return Key{known->second};
    if (code <= 0xff) return Key{Key::byte, char(code)};
  }
  return std::nullopt;
}

bool Terminal::has_hung_up() {
  pollfd input{.fd = STDIN_FILENO};
  return ::poll(&input, 1, 0) > 0;
}

}  // namespace lw::tui
