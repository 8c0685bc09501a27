#include "tui/screen.h"

#include <gtest/gtest.h>

#include <random>

#include "exporters/untrusted.h"

namespace lw::tui {
namespace {

snapshot::Snapshot with_lines(const std::vector<uint64_t>& addresses) {
  snapshot::Snapshot run{.source = "timer"};
  for (const uint64_t address : addresses) {
    snapshot::Finding& finding = run.findings.emplace_back();
    finding.address = address;
    finding.object.name = "line" + std::to_string(address);
    finding.processes = {"\x1b[2J\xff漢字"};
    finding.accesses = {{.offset = 60, .size = 8, .threads = {{1, "\x1b]0;x\a"}}}};
  }
  for (const GroupKeys& keys : groupings_of_tabs()) {
    run.groupings.push_back({keys, {{.process = "a\nb", .function = std::string(300, 'f')}}});
  }
  return run;
}

std::string chosen_row(Screen& screen) {
  for (const Row& row : screen.draw({}).rows) {
    if (row.style == Style::chosen) return row.text;
  }
  return {};
}

TEST(Screen, KeepsTheChoiceOnItsFinding) {
  Screen screen("");
  screen.show(with_lines({1, 2, 3}));
  screen.press({Key::down});
  screen.show(with_lines({3, 1, 4, 2}));
  EXPECT_NE(chosen_row(screen).find("line2"), std::string::npos);
  screen.press({Key::enter});
  screen.show(with_lines({3}));
  EXPECT_NE(chosen_row(screen).find("line3"), std::string::npos);
}

TEST(Screen, FillsAnyWindowWithHarmlessTextAfterAnyKeys) {
  constexpr std::string_view kLetters = "12345/spjk \xc3\xa9\x01x";
  std::mt19937 random(3);
  Screen screen("");
  for (int step = 0; step < 3000; ++step) {
    if (step % 20 == 0) screen.show(with_lines(std::vector<uint64_t>(random() % 40, step % 3)));
    const auto kind = random() % 2 ? Key::byte : Key::Kind(random() % (Key::back_tab + 1));
    if (screen.press({kind, kLetters[random() % kLetters.size()]}).kind) {
      screen.answer(std::string(random() % 400, 'm'), random() % 2);
    }
    const Size size{1 + random() % 140, 5 + random() % 40};
    const Picture picture = screen.draw(size);
    ASSERT_EQ(picture.rows.size(), size.rows) << step;
    for (const Row& row : picture.rows) ASSERT_EQ(row.text, harmless(row.text)) << step;
  }
}

}  // namespace
}  // namespace lw::tui
