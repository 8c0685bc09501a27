#include "tui/screen.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "exporters/columns.h"
#include "exporters/untrusted.h"
#include "exporters/words.h"

namespace lw::tui {
namespace {

constexpr std::array<std::string_view, 5> kTabs = {"Lines", "Processes", "Functions", "Levels",
                                                   "Source"};
constexpr size_t kMaxTyped = 8192;
constexpr size_t kMaxMessageRows = 4;
constexpr char kEraseAll = 'U' & 0x1f;

bool continues_character(char byte) {
  return (byte & 0xc0) == 0x80;
}

// A finding of many lines may change its address, and one line its names.
bool is_same(const snapshot::Finding& a, const snapshot::Finding& b) {
  return a.processes == b.processes &&
         (a.address == b.address ||
          (a.instances > 1 && !a.object.name.empty() && a.object.name == b.object.name));
}

}  // namespace

void Screen::show(const snapshot::Snapshot& snapshot) {
  const snapshot::Snapshot before = std::exchange(run_, harmless(snapshot));
  // The choice follows its finding, but at the top it stays with the costliest.
  if (chosen_ >= before.findings.size() || (chosen_ == 0 && !detail_)) return;
  const auto same = std::ranges::find_if(
      run_.findings, [&](const auto& other) { return is_same(before.findings[chosen_], other); });
  chosen_ = same == run_.findings.end() ? 0 : same - run_.findings.begin();
  if (same == run_.findings.end() && std::exchange(detail_, false)) {
    message_ = "That line is no longer contended. With p, the screen stays as it is.";
  }
}

Request Screen::press(Key key) {
  if (prompt_.kind) return type(key);
  message_.clear();
  switch (key.kind) {
    case Key::byte:
      return command(key.value);
    case Key::enter:
      detail_ = lists_findings() && !run_.findings.empty();
      top_ = 0;
      break;
    case Key::escape:
    case Key::erase:
      turn_to(0);
      break;
    case Key::tab:
      turn_to((tab_ + 1) % kTabs.size());
      break;
    case Key::back_tab:
      turn_to((tab_ + kTabs.size() - 1) % kTabs.size());
      break;
    default:
      move(key.kind);
  }
  return {};
}

Request Screen::command(char letter) {
  if (letter == 'q') return {Request::quit};
  if (letter == 'p' || letter == ' ') paused_ = !paused_;
  if (letter == 'j' || letter == 'k') move(letter == 'j' ? Key::down : Key::up);
  if (letter >= '1' && size_t(letter - '1') < kTabs.size()) turn_to(letter - '1');
  if (letter == '/') prompt_ = {Request::filter, run_.filter};
  if (letter == 's') {
    prompt_ = {Request::save,
               fmt::format("linewatch-{:%Y%m%d-%H%M%S}.json", fmt::localtime(std::time(nullptr)))};
  }
  return {};
}

Request Screen::type(Key key) {
  std::string& text = prompt_.text;
  if (key.kind == Key::enter) return asked_ = std::exchange(prompt_, {});
  if (key.kind == Key::escape) {
    prompt_ = {};
    message_.clear();
  } else if (key.kind == Key::erase) {
    while (!text.empty() && continues_character(text.back())) text.pop_back();
    if (!text.empty()) text.pop_back();
  } else if (key.kind == Key::byte && key.value == kEraseAll) {
    text.clear();
  } else if (key.kind == Key::byte && uint8_t(key.value) >= ' ' && text.size() < kMaxTyped) {
    text += key.value;
  }
  return {};
}

void Screen::answer(const std::string& message, bool failed) {
  message_ = harmless(message);
  const Request asked = std::exchange(asked_, {});
  if (failed && asked.kind) prompt_ = asked;
  if (!failed && asked.kind == Request::filter) paused_ = false;
}

void Screen::turn_to(size_t tab) {
  tab_ = tab;
  detail_ = false;
  top_ = 0;
}

// `draw` brings the place back within the body.
void Screen::move(Key::Kind kind) {
  constexpr size_t kFar = 1 << 20;
  size_t& place = lists_findings() ? chosen_ : top_;
  const size_t step = kind == Key::up || kind == Key::down             ? 1
                      : kind == Key::page_up || kind == Key::page_down ? page_
                                                                       : kFar;
  const bool back = kind == Key::up || kind == Key::page_up || kind == Key::home;
  place = back ? place - std::min(place, step) : place + step;
  chosen_ = std::min(chosen_, std::max<size_t>(run_.findings.size(), 1) - 1);
}

Lines Screen::body(size_t columns) const {
  if (detail_) return finding_page(run_, chosen_, columns);
  if (tab_ == 0) return findings_page(run_, columns);
  return tab_ + 1 == kTabs.size() ? source_page(run_, columns)
                                  : groups_page(run_, tab_ - 1, columns);
}

std::vector<Row> Screen::head() const {
  uint64_t lost = 0;
  for (const auto& [reason, count] : run_.accounting.lost) lost += count;
  std::string state = fmt::format(
      "{}linewatch  {}{}  {:.0f} s  {}, {} lost", paused_ ? "PAUSED  " : "", run_.source, origin_,
      run_.seconds, words::count(run_.totals[LW_C_SAMPLES], "sample"), words::number(lost));
  const auto warnings = std::ranges::count(words::facts(run_), "Warning", &words::Fact::label);
  if (warnings) state += fmt::format("  {} under 5", words::count(warnings, "warning"));

  std::string tabs;
  for (size_t i = 0; i < kTabs.size(); ++i) {
    tabs += fmt::format(fmt::runtime(i == tab_ ? "[{} {}]" : " {} {} "), i + 1, kTabs[i]);
  }
  std::vector<Row> rows = {{state, warnings ? Style::warning : Style::heading}, {tabs}};
  if (!run_.filter.empty()) rows.push_back({"filter: " + run_.filter});
  return rows;
}

std::vector<Row> Screen::foot(size_t columns) const {
  std::vector<Row> rows;
  for (std::string& line : wrap(message_, columns)) {
    if (!line.empty() && rows.size() < kMaxMessageRows) rows.push_back({line, Style::warning});
  }
  if (!prompt_.kind) {
    rows.push_back(
        {fmt::format("{}  Tab next  / filter  p {}  s save  q quit",
                     lists_findings() ? "Enter details" : "Esc back", paused_ ? "resume" : "pause"),
         Style::heading});
    return rows;
  }
  const std::string lead =
      prompt_.kind == Request::filter ? "filter: " : "save as (.json, .html): ";
  // Its end is in sight, where the cursor is.
  const std::string typed = harmless(prompt_.text, 4 * kMaxTyped);
  size_t from = typed.size() - std::min(typed.size(), 4 * columns);
  while (from < typed.size() && (continues_character(typed[from]) ||
                                 lead.size() + display_width(typed.substr(from)) >= columns)) {
    ++from;
  }
  rows.push_back({lead + typed.substr(from)});
  return rows;
}

Picture Screen::draw(Size size) {
  const size_t columns = std::max<size_t>(size.columns, 20);
  Picture picture{head()};
  const std::vector<Row> last = foot(columns);
  const Lines lines = body(columns);
  const size_t count = std::max<size_t>(lines.size(), 1) - 1;
  const size_t fixed = picture.rows.size() + last.size() + 1;
  page_ = std::max(size.rows, fixed + 1) - fixed;
  if (lists_findings()) top_ = std::clamp(top_, chosen_ - std::min(chosen_, page_ - 1), chosen_);
  top_ = std::min(top_, count - std::min(count, page_));

  picture.rows.push_back({lines.empty() ? "" : lines[0], Style::heading});
  for (size_t i = top_; i < top_ + page_; ++i) {
    Row& row = picture.rows.emplace_back(Row{i < count ? lines[i + 1] : ""});
    if (lists_findings() && i == chosen_ && i < run_.findings.size()) {
      row = {">" + row.text.substr(1), Style::chosen};
    }
  }
  // In a window too low for all, the keys and the prompt come first.
  picture.rows.resize(std::min(picture.rows.size(), size.rows - std::min(size.rows, last.size())));
  picture.rows.insert(picture.rows.end(), last.begin(), last.end());
  if (prompt_.kind) picture.cursor = display_width(last.back().text);
  return picture;
}

}  // namespace lw::tui
