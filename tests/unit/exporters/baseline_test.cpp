#include "exporters/baseline.h"

#include <gtest/gtest.h>

#include "examples.h"

namespace lw {
namespace {

using snapshot::Finding;
using snapshot::Snapshot;

void resize(Snapshot& run, uint64_t samples, double share) {
  run.totals[LW_C_SAMPLES] = samples;
  run.findings[0].share = share;
  run.findings[0].counts[LW_C_SAMPLES] = static_cast<uint64_t>(share * samples);
}

void name_data(Finding& finding, const char* object, const char* first, const char* second) {
  finding.object.name = object;
  finding.accesses[0].data = first;
  finding.accesses[1].data = second;
}

void name_code(Finding& finding, const char* function) {
  for (snapshot::Access& access : finding.accesses) access.site.function = function;
}

struct Case {
  const char* name;
  void (*edit)(Snapshot& before, Snapshot& after);
  const char* changes;
};

using S = Snapshot&;
const Case kCases[] = {
    {"rebuilt",
     [](S, S b) {
       b.findings[0].address += 4096;
       b.findings[0].accesses[1].site.line += 9;
       b.findings[0].accesses[1].offset = 32;
     },
     "unchanged"},
    {"fixed", [](S, S b) { b.findings.clear(); }, "gone"},
    {"smaller", [](S, S b) { resize(b, 4000, 0.2); }, "smaller"},
    {"worse", [](S, S b) { resize(b, 4000, 0.7); }, "worse"},
    {"within the noise", [](S a, S b) { resize(a, 400, 0.05), resize(b, 400, 0.03); }, "unchanged"},
    {"a short run", [](S, S b) { resize(b, 50, 0.1); }, "present"},
    {"a short run without it", [](S, S b) { resize(b, 150, 0), b.findings.clear(); }, "unknown"},
    {"too short for a small finding",
     [](S a, S b) { resize(a, 100000, 0.002), b.findings.clear(); }, "unknown"},
    {"watchpoints off", [](S, S b) { b.watchpoints.reset(), b.findings.clear(); }, "unknown"},
    {"--double-cl off", [](S a, S b) { a.line_size = 128, b.findings.clear(); }, "unknown"},
    {"another source", [](S, S b) { b = examples::hardware(), resize(b, 4000, 0.1); }, "present"},
    {"another type at the same address and lines",
     [](S, S b) { name_data(b.findings[0], "Queue", "Queue.head", "Queue.tail"); }, "gone new"},
    {"renamed fields", [](S, S b) { name_data(b.findings[0], "Stats", "Stats.a", "Stats.b"); },
     "unchanged"},
    {"renamed functions", [](S, S b) { name_code(b.findings[0], "inlined_here"); }, "unchanged"},
    {"other elements",
     [](S a, S b) {
       name_data(a.findings[0], "slots", "slots[0].n", "slots[1].n");
       name_data(b.findings[0], "slots", "slots[10].n", "slots[11].n");
       name_code(b.findings[0], "other");
     },
     "unchanged"},
    {"built without debug information", [](S, S b) { name_data(b.findings[0], "[heap]", "", ""); },
     "unchanged"},
    {"unnamed memory in other code",
     [](S a, S b) {
       name_data(a.findings[0], "", "", ""), name_data(b.findings[0], "", "", "");
       name_code(b.findings[0], "other");
     },
     "gone new"},
    {"one of two lines of a type fixed",
     [](S a, S b) {
       name_data(b.findings[0], "Stats", "Stats.in", "Stats.out");
       a.findings.push_back(b.findings[0]);
     },
     "gone unchanged"},
    {"split in two", [](S, S b) { resize(b, 4000, 0.2), b.findings.push_back(b.findings[0]); },
     "unchanged"},
    {"two merged", [](S a, S) { a.findings.push_back(a.findings[0]); }, "present present"},
};

TEST(Baseline, SaysWhatBecameOfEachFinding) {
  for (const Case& test : kCases) {
    Snapshot before = examples::timer();
    Snapshot after = before;
    test.edit(before, after);
    std::string changes;
    for (const Outcome& outcome : compare(before, after).outcomes) {
      changes.append(changes.empty() ? "" : " ").append(kChangeNames[size_t(outcome.change)]);
    }
    EXPECT_EQ(changes, test.changes) << test.name;
  }
}

TEST(Baseline, DoesNotCallAFindingGoneThatMayHaveBeenCutOff) {
  Snapshot after = examples::timer();
  name_data(after.findings[0], "Queue", "Queue.head", "Queue.tail");
  after.findings.resize(snapshot::kMaxFindings, after.findings[0]);
  EXPECT_EQ(compare(examples::timer(), after).outcomes[0].change, Change::unknown);
}

}  // namespace
}  // namespace lw
