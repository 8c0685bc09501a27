#include <gmock/gmock.h>

#include <clocale>
#include <cwchar>
#include <random>
#include <sstream>

#include "examples.h"
#include "exporters/columns.h"
#include "exporters/html.h"
#include "exporters/json.h"
#include "exporters/text.h"
#include "exporters/untrusted.h"
#include "sys/files.h"

namespace lw {
namespace {

using snapshot::Snapshot;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::string_view kContract = R"({ "schema": 1, "source": "pebs",
  "share_of": "load_latency", "totals": { "samples": 900, "loads": 500, "local_hitm": 80 },
  "lines": [ { "address": "0x7fc0", "instances": 1, "verdict": "false_sharing", "share": 0.62,
    "local_hitm": 70, "accesses": [ { "offset": 8, "size": 8, "op": "store", "samples": 5,
      "pids": [], "threads": 4, "cpus": [], "nodes": [], "function": "f", "data": "S.e" } ] } ] })";

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  return std::string(text).replace(text.find(from), from.size(), to);
}

// By the C library, which is not what the report measures with. Negative if it is not printable.
int columns(const std::string& line) {
  EXPECT_NE(std::setlocale(LC_CTYPE, "C.UTF-8"), nullptr);
  std::wstring wide(line.size(), L'\0');
  const size_t length = std::mbstowcs(wide.data(), line.c_str(), wide.size());
  return length > line.size() || line.find('\0') < line.size() ? -1 : wcswidth(wide.data(), length);
}

TEST(Untrusted, SpellsOutWhatIsNotPlainText) {
  EXPECT_EQ(harmless("a\x1b[2J\n\xff\xc2\x9b"), "a\\x1b[2J\\x0a\\xff\\u009b");
  EXPECT_EQ(harmless(std::string{'\xe2', '\x80', '\xae'}), "\\u202e");
  EXPECT_EQ(harmless("caf\u00e9 \u65e5 a\\x2db"), "caf\u00e9 \u65e5 a\\x2db");
  EXPECT_EQ(harmless("\u65e5\u65e5\u65e5", 8), "\u65e5...");
  EXPECT_EQ(shorten("Map<Key, Value<int>>::find", 20), "Map<...>::find");
  EXPECT_EQ(shorten("server::stats::on_request", 18), "serve...on_request");
}

TEST(Text, WarnsWhenMostTicksWereNeverTaken) {
  snapshot::Snapshot run = examples::timer();
  EXPECT_FALSE(render_text(run, nullptr).contains("was not sampled"));
  run.accounting.expected = 3 * run.accounting.taken;
  EXPECT_TRUE(render_text(run, nullptr).contains("was not sampled"));
}

TEST(Untrusted, KeepsItsBounds) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const size_t limit = 4 + seed % 60;
    const std::string text = harmless(examples::hostile_text(seed), 2 * limit);
    ASSERT_LE(text.size(), 2 * limit);
    ASSERT_EQ(harmless(text, 2 * limit), text);
    ASSERT_THAT(columns(shorten(text, limit)), testing::AllOf(testing::Ge(0), testing::Le(limit)));
  }
}

TEST(Text, LeadsWithTheAnswer) {
  EXPECT_EQ(render_text(examples::timer()),
            R"(#1  false sharing   41% of CPU time   Stats (heap), stats.h:12
    offset  size  op     field           function    source          threads    samples
        +0   8 B  rmw    Stats.requests  on_request  server.cpp:88   "accept"     1,000
        +8   8 B  rmw    Stats.errors    on_error    server.cpp:131  2 threads      640
    Callers:  on_error <- serve (main.cpp:40)
    Where:    line 0x7f00c0; process server; workload /web
    Evidence: 1,640 samples; watchpoints saw it change CPU 450 times in 600 traps (3 bursts)
    Fix:      Put `errors` on its own cache line: alignas(64).

Source:   timer (cpu-clock at 1,000 Hz) over 2.0 s
          not hardware: this machine has no memory PMU
Samples:  4,103 taken = 4,000 counted + 100 filtered out + 3 lost (ring full: 3); 4,110 expected
          2,300 without a data address (no access: 2,300)
Watched:  600 traps in 3 bursts of watchpoints
)");
}

TEST(Text, SaysWhatNoContentionRestsOn) {
  Snapshot run = examples::hardware();
  run.findings.clear();
  EXPECT_THAT(render_text(run), StartsWith("No contention found in 4,000 samples over 2.0 s.\n"));
  run.totals[LW_C_NO_ADDRESS] = 3990;
  EXPECT_THAT(render_text(run), HasSubstr("(3,990 without an address), which is too few"));
  run = {.source = "timer"};
  EXPECT_THAT(render_text(run), HasSubstr("0 samples, which is too few to tell"));
}

TEST(Text, ShowsHardwareFiguresAndTrouble) {
  Snapshot run = examples::hardware();
  run.events[0].running_seconds = 1;
  run.events.push_back({.name = "mem-stores", .enabled_seconds = 4});
  run.accounting.throttles = 2;
  run.accounting.evicted["kernel"] = 17;
  run.findings.resize(13, run.findings[0]);
  run.findings[10].share = run.findings[11].share = run.findings[12].share = 0.01;
  const std::string text = render_text(run);
  for (const char* wanted :
       {"690 local HITM \\(201 cycles\\)", "local_hitm +700", "local HITM +200 +<= 256 +700 +41%",
        "mem-loads ran for only 25%", "mem-stores never ran", "throttled sampling 2 times",
        "17 on lines evicted", "3 more findings, with 3.0% of load latency"}) {
    EXPECT_THAT(text, testing::ContainsRegex(wanted));
  }
}

TEST(Text, KeepsARareWriterAmongManyReaders) {
  Snapshot run = examples::timer();
  auto& accesses = run.findings[0].accesses;
  accesses = {{.offset = 56, .op = LW_OP_STORE, .traps = 1, .data = "rare"}};
  for (unsigned i = 0; i < 80; ++i) accesses.push_back({.offset = i / 2, .samples = 50});
  EXPECT_THAT(render_text(run), testing::ContainsRegex("store +rare +watched\n +and 29 rarer"));
}

TEST(Reports, LeaveOutWhatTheTimerCannotMeasure) {
  Snapshot run = examples::timer();
  run.totals[LW_C_LOCAL_HITM] = run.findings[0].counts[LW_C_LOCAL_HITM] = 5;
  for (const auto render : {render_text, render_json, render_html}) {
    EXPECT_THAT(render(run, nullptr), Not(testing::ContainsRegex("hitm|HITM|latency|cycles")));
  }
}

TEST(Reports, StayPlainTextAndSurviveSaving) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    const Snapshot run = examples::random(seed);
    const Snapshot other = examples::random(seed + seed % 2);
    const Result<Snapshot> saved = parse_json(render_json(run));
    ASSERT_TRUE(saved) << saved.error().text();
    const Comparison before = compare(other, run);
    const Comparison after = compare(other, *saved);
    for (const auto render : {render_text, render_json, render_html}) {
      const std::string report = render(run, &before);
      ASSERT_EQ(render(*saved, &after), report);
      if (render == render_html) {
        ASSERT_THAT(report, Not(HasSubstr("<script")));
      }
      std::istringstream lines(report);
      for (std::string line; std::getline(lines, line);) {
        const int width = columns(line);
        ASSERT_TRUE(width >= 0 && (render != render_text || width <= 100)) << line;
      }
    }
  }
}

TEST(Json, LoadsTheContractAloneAndInventsNothing) {
  const Result<Snapshot> run = parse_json(kContract);
  ASSERT_TRUE(run) << run.error().text();
  const std::string text = render_text(*run);
  EXPECT_THAT(text, StartsWith("#1  false sharing   62% of load latency\n"));
  EXPECT_THAT(text, HasSubstr("4 threads"));
  EXPECT_THAT(text, Not(testing::ContainsRegex("taken|remote_hitm| 0 ")));
  EXPECT_THAT(render_json(*run), Not(testing::ContainsRegex("accounting|evidence|: 0,")));

  for (const std::string& variant :
       {"\xef\xbb\xbf" + replaced(kContract, "\n", "\r\n"), replaced(kContract, ": 8,", ": 8.0,"),
        replaced(kContract, "0x7fc0", "0X7FC0"), replaced(kContract, "{", R"({"later": [{}],)"),
        replaced(kContract, "{", R"({"notes": null,)")}) {
    EXPECT_EQ(render_text(parse_json(variant).value_or(Snapshot{})), text) << variant;
  }
}

TEST(Json, LoadsTheManualsExample) {
  const std::string page = read_file(SOURCE_DIR "/docs/reports.md").value();
  const size_t start = page.find("```json\n") + 8;
  const std::string example = page.substr(start, page.find("```", start) - start);
  const std::string again = render_json(parse_json(example).value());
  // Each key is one that we read and write.
  for (size_t end = example.find("\":"); end != std::string::npos;
       end = example.find("\":", end + 1)) {
    const size_t quote = example.rfind('"', end - 1);
    EXPECT_THAT(again, HasSubstr(example.substr(quote, end + 2 - quote)));
  }
}

TEST(Json, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {" \n", "empty"},
      {"#1  false sharing", "not JSON"},
      {"[1]", "no \"schema\""},
      {"\xff\xfe{", "UTF-16"},
      {std::string(kContract.substr(0, 200)), "cut short"},
      {std::string(kContract) + "{}", "not JSON"},
      {std::string(100000, '['), "32 levels of nesting"},
      {std::string(kMaxJsonBytes + 1, ' '), "at most 64 MB"},
      {replaced(kContract, "1,", "2,"), "schema 2"},
      {replaced(kContract, "\"lines\"", "\"Lines\""), ".lines is missing"},
      {replaced(kContract, "\"samples\"", "\"s\""), ".totals.samples is missing"},
      {replaced(kContract, "0.62", "62"), ".lines[0].share must be a number from 0 to 1, not 62"},
      {replaced(kContract, "900", "-1"), ".totals.samples must be a whole number"},
      {replaced(kContract, "900", "1e30"), ".totals.samples must be a whole number"},
      {replaced(kContract, ": 8,", ": 128,"), ".lines[0].accesses[0].offset must be"},
      {replaced(kContract, "\"store\"", "\"\""), "one of load, store, rmw"},
      {replaced(kContract, "\"f\"", "[]"), "function must be a string, not a list"},
      {replaced(kContract, "0x7fc0", "0x7g"), "address must be an address"},
  };
  for (const auto& [text, wanted] : cases) {
    const Result<Snapshot> run = parse_json(text);
    ASSERT_FALSE(run) << wanted;
    EXPECT_THAT(run.error().message, HasSubstr(wanted));
    EXPECT_NE(run.error().fix, "");
  }
}

TEST(Json, MutantsAreRefusedOrRendered) {
  const std::string original = render_json(examples::hardware());
  const std::array kValues = {"0",     "-1",   "127",  "4294967295", "18446744073709551615",
                              "1e308", "0.5",  "null", "true",       "[]",
                              "{}",    "[{}]", "\"\"", "\"\\u001b\""};
  std::mt19937 engine(1);
  unsigned loaded = 0;
  for (unsigned round = 0; round < 1500; ++round) {
    std::string text = original;
    const size_t value = text.find(": ", engine() % text.rfind(": ")) + 2;
    text.replace(value, text.find_first_of(",\n", value) - value, kValues[round % kValues.size()]);
    if (round % 4 == 0) text[engine() % text.size()] = static_cast<char>(engine());
    const Result<Snapshot> run = parse_json(text);
    if (!run) {
      ASSERT_GE(columns(run.error().text()), 0);
      continue;
    }
    ++loaded;
    const Comparison comparison = compare(*run, *run);
    ASSERT_THAT(render_text(*run, &comparison) + render_html(*run), Not(HasSubstr("\x1b")));
    ASSERT_TRUE(parse_json(render_json(*run)));
  }
  EXPECT_GT(loaded, 200);
}

}  // namespace
}  // namespace lw
