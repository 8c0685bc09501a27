#pragma once

#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "snapshot/snapshot.h"

// The keys of the JSON report, stated once for writing, reading and cleaning. Users keep these
// files: add keys freely, but never rename one or change its meaning without a new kVersion.
//
// An Io has:
//   key(name, value, presence)   one value; empty strings and empty optionals are never written
//   group(name, body, presence)  an object whose keys body(io) states
//   counters(counts, measured)   a key for each measured counter; reading sets `measured`
//   wants(known)                 false if the Io writes and the value is not known
//   measured                     a word in which the report leaves its counters for its findings
namespace lw::schema {

inline constexpr unsigned kVersion = 1;

enum class Presence {
  usual,
  required,  // a file without it is refused
  nonzero,   // zero or an empty list means unknown, and is not written
};

// Values that are not spelled as their type is.
struct Address {
  uint64_t& value;
};
struct Fraction {
  double& value;
};
struct Bounded {
  unsigned& value;
  unsigned min;
  unsigned max;
};
struct Thread {
  int tid = 0;
  std::string name;
};

// The name of each value of an enumeration; empty where there is no such value.
using Spellings = std::span<const std::string_view>;
inline Spellings spellings(Verdict /*tag*/) {
  return kVerdictNames;
}
inline Spellings spellings(Basis /*tag*/) {
  return kBasisNames;
}
inline Spellings spellings(lw_level /*tag*/) {
  return kLevelNames;
}
inline Spellings spellings(lw_op /*tag*/) {
  static constexpr std::array<std::string_view, 4> kNames = {"", "load", "store", "rmw"};
  return kNames;
}
inline Spellings spellings(snapshot::ShareOf /*tag*/) {
  static constexpr std::array<std::string_view, 3> kNames = {"cpu_time", "load_latency", "samples"};
  return kNames;
}
template <typename Enum>
std::string_view name_of(Enum value) {
  return spellings(value)[static_cast<size_t>(value)];
}

// A file with only the required keys has none of these.
inline bool known(const snapshot::Evidence& evidence) {
  return evidence.basis != Basis::samples || evidence.handovers || evidence.bursts ||
         evidence.traps;
}
inline bool known(const snapshot::Accounting& accounting) {
  return accounting.taken || !accounting.lost.empty();
}
// The LW_BIT of each counter that holds for a finding.
inline uint64_t known_counters(const snapshot::Finding& finding, uint64_t measured) {
  if (finding.counts[LW_C_SAMPLES]) return measured;
  return measured & (LW_BIT(LOCAL_HITM) | LW_BIT(REMOTE_HITM));
}

template <typename Io, typename Spelling>
void spelled(Io& io, std::string_view name, Spelling spelling, Presence presence = {}) {
  io.key(name, spelling, presence);
}

void describe(auto& io, Thread& thread) {
  io.key("tid", thread.tid, Presence::required);
  io.key("name", thread.name);
}

void describe(auto& io, Frame& frame) {
  io.key("function", frame.function);
  io.key("file", frame.file);
  io.key("line", frame.line, Presence::nonzero);
  io.key("module", frame.module);
}

void describe(auto& io, snapshot::Access& access) {
  spelled(io, "offset", Bounded{access.offset, 0, 127}, Presence::required);
  io.key("size", access.size);
  io.key("op", access.op, Presence::required);
  io.key("samples", access.samples);
  io.key("traps", access.traps, Presence::nonzero);
  io.key("latency_cycles", access.latency_cycles);
  io.key("local_hitm", access.local_hitm);
  io.key("remote_hitm", access.remote_hitm);
  io.key("pids", access.pids);
  uint64_t threads = access.threads.size() + access.unlisted_threads;
  io.key("threads", threads, Presence::nonzero);
  io.key("thread_list", access.threads);
  access.unlisted_threads = threads - std::min<uint64_t>(threads, access.threads.size());
  io.key("cpus", access.cpus);
  io.key("nodes", access.nodes);
  describe(io, access.site);
  io.key("data", access.data);
  io.key("callers", access.callers, Presence::nonzero);
}

void describe(auto& io, snapshot::Evidence& evidence) {
  io.key("basis", evidence.basis);
  io.key("handovers", evidence.handovers);
  io.key("bursts", evidence.bursts, Presence::nonzero);
  io.key("traps", evidence.traps, Presence::nonzero);
}

void describe(auto& io, snapshot::Object& object) {
  io.key("name", object.name);
  io.key("region", object.region);
  io.key("file", object.file);
  io.key("line", object.line, Presence::nonzero);
}

void describe(auto& io, snapshot::LevelShare& level) {
  io.key("samples", level.samples);
  io.key("latency_cycles", level.latency_cycles);
}

void describe(auto& io, snapshot::Seen& seen) {
  io.key("first_seconds_ago", seen.first);
  io.key("last_seconds_ago", seen.last);
}

void describe(auto& io, snapshot::Finding& finding) {
  if (io.wants(finding.address)) spelled(io, "address", Address{finding.address});
  io.key("instances", finding.instances);
  io.key("verdict", finding.verdict, Presence::required);
  spelled(io, "share", Fraction{finding.share}, Presence::required);
  uint64_t measured = known_counters(finding, io.measured);
  io.counters(finding.counts, measured);
  if (io.wants(!finding.levels.empty())) io.key("levels", finding.levels);
  if (io.wants(known(finding.evidence))) io.key("evidence", finding.evidence);
  io.key("object", finding.object);
  io.key("workloads", finding.workloads);
  io.key("cgroups", finding.cgroups, Presence::nonzero);
  io.key("processes", finding.processes);
  io.key("accesses", finding.accesses);
  io.key("fix", finding.fix);
  io.key("seen", finding.seen);
}

void describe(auto& io, snapshot::Group& group) {
  io.key("process", group.process);
  io.key("pid", group.pid, Presence::nonzero);
  io.key("workload", group.workload);
  io.key("function", group.function);
  io.key("module", group.module);
  io.key("level", group.level);
  io.key("samples", group.samples);
  spelled(io, "share", Fraction{group.share});
  io.key("latency_cycles", group.latency_cycles);
  io.key("hitm", group.hitm);
}

void describe(auto& io, snapshot::Grouping& grouping) {
  io.key("by", grouping.keys);
  io.key("groups", grouping.groups);
}

void describe(auto& io, Latency& latency) {
  io.key("samples", latency.samples);
  io.key("cycles", latency.cycles);
  io.key("buckets", latency.buckets);
}

void describe(auto& io, snapshot::Event& event) {
  io.key("name", event.name);
  io.key("encoding", event.encoding);
  io.key("sample_rate", event.sample_rate, Presence::nonzero);
  io.key("enabled_seconds", event.enabled_seconds);
  io.key("running_seconds", event.running_seconds);
  io.group("totals", [&](auto& in) { in.counters(event.total.samples, event.measured); });
  uint64_t measured = event.measured;
  io.group("estimates", [&](auto& in) { in.counters(event.total.estimates, measured); });
  if (io.wants(!event.total.latency.empty())) io.key("latency", event.total.latency);
}

void describe(auto& io, snapshot::Accounting& accounting, uint64_t counted) {
  io.key("taken", accounting.taken);
  io.key("counted", counted);
  io.key("filtered", accounting.filtered);
  io.key("lost", accounting.lost);
  io.key("expected", accounting.expected);
  io.key("no_address", accounting.no_address);
  io.key("evicted", accounting.evicted);
  io.key("throttles", accounting.throttles);
  io.key("collisions", accounting.collisions, Presence::nonzero);
  io.key("lost_process_records", accounting.lost_process_records);
}

void describe(auto& io, snapshot::Watchpoints& watchpoints) {
  io.key("bursts", watchpoints.bursts);
  io.key("traps", watchpoints.traps);
  io.key("lost_traps", watchpoints.lost_traps, Presence::nonzero);
  io.key("yields", watchpoints.yields);
  io.key("cleared_lines", watchpoints.cleared_lines);
}

void describe(auto& io, snapshot::Traffic& traffic) {
  io.key("socket", traffic.socket);
  io.key("pmu", traffic.pmu);
  io.key("direction", traffic.direction);
  io.key("event", traffic.event);
  io.key("unit", traffic.unit);
  io.key("amount", traffic.amount);
}

void describe(auto& io, snapshot::SourceStatus& status) {
  io.key("source", status.source);
  io.key("up", status.up);
  io.key("reason", status.reason);
  io.key("detail", status.detail);
}

void describe(auto& io, snapshot::Snapshot& report) {
  io.key("source", report.source);
  io.key("filter", report.filter);
  io.key("share_of", report.share_of, Presence::required);
  io.key("seconds", report.seconds, Presence::nonzero);
  spelled(io, "line_size", Bounded{report.line_size, 64, 128});
  io.group(
      "totals", [&](auto& in) { in.counters(report.totals, report.measured); }, Presence::required);
  io.measured = report.measured;
  if (io.wants(report.show_all)) io.key("show_all", report.show_all);
  io.key("lines", report.findings, Presence::required);
  if (io.wants(!report.groupings.empty())) io.key("groupings", report.groupings);
  if (io.wants(known(report.accounting))) {
    io.group("accounting",
             [&](auto& in) { describe(in, report.accounting, report.totals[LW_C_SAMPLES]); });
  }
  io.key("events", report.events);
  io.key("uncore", report.uncore, Presence::nonzero);
  io.key("watchpoints", report.watchpoints);
  io.key("sources", report.sources);
  io.key("notes", report.notes);
}

template <typename T, typename Io>
concept Record = requires(Io& io, T& value) { describe(io, value); };

}  // namespace lw::schema
