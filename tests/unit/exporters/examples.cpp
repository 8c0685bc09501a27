#include "examples.h"

#include <random>

namespace lw::examples {
namespace {

using namespace snapshot;

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  unsigned below(unsigned limit) { return engine_() % limit; }
  uint64_t count() { return below(4) ? engine_() >> below(64) : 0; }
  double fraction() { return std::uniform_real_distribution<>()(engine_); }
  std::optional<uint64_t> maybe() { return below(2) ? std::optional(count()) : std::nullopt; }
  std::string text() { return hostile_text(engine_()); }
  Frame frame() { return {text(), text(), below(3) * below(100000), text()}; }
  Counts counts() {
    Counts counts;
    for (uint64_t& value : counts) value = count();
    return counts;
  }
  template <typename Make>
  auto several(unsigned limit, Make make) {
    std::vector<decltype(make())> made(below(limit));
    for (auto& one : made) one = make();
    return made;
  }

  Access access(unsigned line_size) {
    const auto ids = [&] { return several(3, [&] { return static_cast<int>(below(1 << 22)); }); };
    Access access{below(line_size), maybe(), lw_op(1 + below(3)),
                  count(),          count(), maybe(),
                  maybe(),          maybe(), ids()};
    for (const int tid : ids()) access.threads[tid] = text();
    access.unlisted_threads = below(2) * below(1000);
    access.cpus = ids();
    access.nodes = ids();
    access.site = frame();
    access.callers = several(3, [&] { return frame(); });
    access.data = text();
    return access;
  }

  Finding finding(unsigned line_size) {
    Finding finding{count(), below(2000), Verdict(below(4)), fraction(), counts()};
    finding.levels[lw_level(below(LW_LEVEL_COUNT))] = {count(), maybe()};
    finding.evidence = {Basis(below(3)), count(), count(), count()};
    finding.object = {text(), text(), text(), below(100)};
    finding.workloads = several(5, [&] { return text(); });
    finding.processes = several(2, [&] { return text(); });
    finding.accesses = several(below(8) ? 4 : 20, [&] { return access(line_size); });
    finding.fix = text();
    return finding;
  }

  Event event() {
    Event event{text(), text(), count(), {counts(), counts()}, fraction(), fraction(), below(9)};
    Latency& latency = event.total.latency[lw_level(below(LW_LEVEL_COUNT))];
    latency = {count(), count()};
    for (uint64_t& bucket : latency.buckets) bucket = count();
    return event;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace

std::string hostile_text(unsigned seed) {
  static const std::vector<std::string> kPieces = {"worker",
                                                   " ",
                                                   "::",
                                                   ".",
                                                   "/",
                                                   "[3]",
                                                   "`",
                                                   "<",
                                                   ">",
                                                   "<script>alert(1)</script>",
                                                   "\"'&\\",
                                                   "\x1b[2J",
                                                   "\r\n\t",
                                                   {'\0'},
                                                   "\x7f",
                                                   "\xc2\x9b",
                                                   "\xff",
                                                   "\xe6\x97",
                                                   "\xed\xa0\x80",
                                                   "\xc0\x80",
                                                   {'\xe2', '\x80', '\xae'},
                                                   "\u2028",
                                                   "\u65e5\u672c\u8a9e",
                                                   "\U0001f525",
                                                   "\u0301\u0301\u0301",
                                                   "{}%s",
                                                   "std::map<int, long>"};
  std::minstd_rand engine(seed);
  engine.discard(1);
  std::string text;
  for (unsigned left = engine() % (engine() % 50 ? 12 : 1500); left > 0; --left) {
    text += kPieces[engine() % kPieces.size()];
  }
  return text;
}

Snapshot random(unsigned seed) {
  Dice d(seed);
  Snapshot run{d.text(),          d.text(),  ShareOf(d.below(3)), d.fraction() * 100,
               64U << d.below(2), d.count(), d.counts()};
  run.events = d.several(3, [&] { return d.event(); });
  run.findings = d.several(d.below(8) ? 3 : 14, [&] { return d.finding(run.line_size); });
  run.accounting = {d.count(),
                    d.count(),
                    {{d.text(), d.count()}, {d.text(), d.count()}},
                    d.maybe(),
                    {{d.text(), d.count()}},
                    {{d.text(), d.count()}},
                    d.count(),
                    d.count()};
  if (d.below(2)) run.watchpoints = {d.count(), d.count(), d.count(), d.count()};
  run.sources =
      d.several(3, [&] { return SourceStatus{d.text(), d.below(2) == 0, d.text(), d.text()}; });
  run.notes = d.several(3, [&] { return d.text(); });
  run.workloads = d.several(6, [&] {
    return Workload{{d.text(), d.text(), d.text(), d.text(), d.text()},
                    std::vector(run.events.size(), d.event().total),
                    d.fraction()};
  });
  run.sites = d.several(6, [&] { return Site{d.text(), Verdict::mixed, d.frame(), d.text()}; });
  return run;
}

Snapshot timer() {
  Snapshot run{.source = "timer", .seconds = 2, .measured = measured_counters(0, LW_OP_RMW)};
  run.totals[LW_C_SAMPLES] = 4000;
  run.totals[LW_C_LOADS] = run.totals[LW_C_STORES] = 1700;
  Event event{"cpu-clock", "", run.measured, {run.totals}, 4, 4, 1000};
  event.total.estimates[LW_C_SAMPLES] = 4'000'000'000;
  event.total.estimates[LW_C_LOADS] = event.total.estimates[LW_C_STORES] = 1'700'000'000;
  run.events = {event};
  run.accounting = {.taken = 4103,
                    .filtered = 100,
                    .lost = {{"ring_full", 3}, {"nested", 0}},
                    .expected = 4110,
                    .no_address = {{"no_access", 2300}},
                    .evicted = {{"profile", 0}}};
  run.watchpoints = {.bursts = 3, .traps = 600};
  run.sources = {{"hardware", false, "no_pmu", "this machine has no memory PMU"}, {"timer", true}};

  Finding finding{.address = 0x7f00c0,
                  .verdict = Verdict::false_sharing,
                  .share = 0.41,
                  .evidence = {Basis::watchpoints, 450, 3, 600},
                  .object = {"Stats", "heap", "/src/stats.h", 12},
                  .workloads = {"/web"},
                  .processes = {"server"},
                  .fix = "Put `errors` on its own cache line: alignas(64)."};
  finding.counts[LW_C_SAMPLES] = 1640;
  finding.accesses = {{.offset = 0,
                       .size = 8,
                       .op = LW_OP_RMW,
                       .samples = 1000,
                       .threads = {{7, "accept"}},
                       .site = {"on_request", "/src/server.cpp", 88},
                       .data = "Stats.requests"},
                      {.offset = 8,
                       .size = 8,
                       .op = LW_OP_RMW,
                       .samples = 640,
                       .threads = {{8, "worker"}, {9, "worker"}},
                       .site = {"on_error", "/src/server.cpp", 131},
                       .callers = {{"serve", "/src/main.cpp", 40}},
                       .data = "Stats.errors"}};
  run.findings = {finding};
  run.workloads = {{{"/web"}, {event.total}, 4, {{Verdict::false_sharing, {1640, 1.5}}}}};
  run.sites = {{"/web", finding.verdict, finding.accesses[1].site, "Stats.errors", {640, 0.5}}};
  return run;
}

Snapshot hardware() {
  Snapshot run = timer();
  run.source = "pebs";
  run.share_of = ShareOf::load_latency;
  run.measured = measured_counters(~0U, LW_OP_RMW);
  run.totals[LW_C_LOCAL_HITM] = 700;
  run.accounting.expected.reset();
  run.accounting.no_address.clear();
  run.watchpoints.reset();
  run.sources = {{"pebs", true}};
  Event& event = run.events[0];
  event = {"mem-loads", "cpu/mem-loads,ldlat=30/pp", run.measured, {run.totals}, 4, 4, 1000};
  event.total.estimates[LW_C_LOCAL_HITM] = 70000;
  event.total.latency[LW_L_L1] = {1000, 35000, {0, 0, 400, 600}};
  event.total.latency[LW_L_LOCAL_HITM] = {700, 140000, {0, 0, 0, 0, 0, 699, 1}};
  run.workloads[0].events = {event.total};

  Finding& finding = run.findings[0];
  finding.counts[LW_C_LOCAL_HITM] = 690;
  finding.evidence = {Basis::hitm, 690};
  finding.levels = {{LW_L_L1, {200, 35}}, {LW_L_LOCAL_HITM, {690, 201}}};
  for (Access& access : finding.accesses) {
    access.latency_cycles = 164;
    access.local_hitm = 345;
    access.remote_hitm = 0;
  }
  return run;
}

}  // namespace lw::examples
