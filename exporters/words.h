#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "exporters/baseline.h"
#include "snapshot/snapshot.h"

// The phrases and figures that the text report and the page share. All take harmless input.
namespace lw::words {

std::string number(uint64_t value);                          // "12,345"
std::string count(uint64_t value, std::string_view noun);    // "1 sample", "2 samples"
std::string percent(double fraction);                        // "41%", "3.2%", "<0.1%"
std::string spaced(std::string_view name);                   // "false_sharing" as "false sharing"
std::string share(double fraction, snapshot::ShareOf unit);  // "41% of CPU time"
std::string share(std::span<const snapshot::Finding> findings, snapshot::ShareOf unit);  // in all
// The first few of `items`, then how many more there are.
std::string list(std::span<const std::string> items, size_t most);

std::string verdict(Verdict verdict);
std::string_view level(lw_level level);
std::string level(std::string_view name);            // as a group has it
std::string place(const Frame& frame);               // "server.cpp:88", else the module
std::string object(const snapshot::Object& object);  // "Stats (heap), stats.h:12"
std::string threads(const snapshot::Access& access);

// The `most` busiest accesses of a finding, by offset. Instructions that read alike are one row.
struct Rows {
  std::vector<snapshot::Access> shown;
  size_t hidden = 0;
};
Rows rows(const snapshot::Finding& finding, size_t most);

// A labelled sentence.
struct Fact {
  std::string_view label;
  std::string text;
};
// Its callers, its owners and the evidence.
std::vector<Fact> facts(const snapshot::Finding& finding, const Rows& rows, uint64_t measured);
// Its source, the accounting, warnings and notes.
std::vector<Fact> facts(const snapshot::Snapshot& run);

// The heading of its table, or why it has none.
std::string grouping(const snapshot::Snapshot& run, const snapshot::Grouping& grouping);

// For a run without findings: what that rests on.
std::string nothing_found(const snapshot::Snapshot& run);
// The findings after the first `shown`; empty if there are none.
std::string more_findings(const snapshot::Snapshot& run, size_t shown);

// The loads that one level served.
struct LevelRow {
  lw_level level;
  uint64_t samples;
  double part;  // of the loads
  std::optional<uint64_t> mean;
  std::string p99;  // a bucket's bound: "<= 256"
};
std::vector<LevelRow> levels(const snapshot::Event& event);
std::vector<LevelRow> levels(const snapshot::Finding& finding);

std::string summary(const Comparison& comparison);
// What the finding is, and how its share moved.
std::string outcome(const Outcome& outcome, const Comparison& comparison, snapshot::ShareOf unit);

}  // namespace lw::words
