#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "naming/names.h"
#include "process/workload.h"
#include "profile/counts.h"
#include "profile/verdict.h"

// Everything that an exporter shows. Empty strings and empty optionals mean unknown. Names, paths
// and workloads come from watched processes and are untrusted.
namespace lw::snapshot {

// What a finding's share is a part of.
enum class ShareOf { cpu_time, load_latency, samples };

// One instruction's use of some bytes of a line, summed over threads and instances.
struct Access {
  unsigned offset = 0;
  std::optional<unsigned> size;
  lw_op op = LW_OP_LOAD;
  uint64_t samples = 0;
  uint64_t traps = 0;  // watchpoint hits; an access may be known from these alone
  std::optional<uint64_t> latency_cycles;  // the mean of its loads
  std::optional<uint64_t> local_hitm;
  std::optional<uint64_t> remote_hitm;
  std::vector<int> pids;
  std::map<int, std::string> threads;  // id to name
  uint64_t unlisted_threads = 0;       // more of them, where saved JSON gives only their number
  std::vector<int> cpus;
  std::vector<int> nodes;
  Frame site;
  std::vector<Frame> callers;
  std::string data;
};

// Why we believe that the line is used by several CPUs at once.
struct Evidence {
  Basis basis = Basis::samples;
  uint64_t handovers = 0;  // HITM or peer samples, or changes of CPU among the traps or samples
  uint64_t bursts = 0;     // of watchpoints
  uint64_t traps = 0;
};

// The memory that a finding is about.
struct Object {
  std::string name;    // the variables or the type, else the mapping
  std::string region;  // "global", "thread-local", "heap", "stack", "shared memory", "kernel"
  std::string file;    // of its declaration
  unsigned line = 0;
};

// Of a finding's loads, those that one level served.
struct LevelShare {
  uint64_t samples = 0;
  std::optional<uint64_t> latency_cycles;  // the mean
};

// In seconds before the report.
struct Seen {
  uint64_t first = 0;
  uint64_t last = 0;
};

struct Finding {
  uint64_t address = 0;  // of the costliest instance
  unsigned instances = 1;
  Verdict verdict = Verdict::contended;
  double share = 0;  // 0 to 1
  Counts counts;     // those in Snapshot::measured hold
  std::map<lw_level, LevelShare> levels;
  Evidence evidence;
  Object object;
  std::vector<std::string> workloads;
  std::vector<std::string> cgroups;    // their paths
  std::vector<std::string> processes;  // their names
  std::vector<Access> accesses;        // by offset
  std::string fix;
  std::optional<Seen> seen;  // in the agent's history
};

// The samples that agree in the keys of a grouping. The other keys are empty.
struct Group {
  std::string process;
  int pid = 0;
  std::string workload;
  std::string function;
  std::string module;
  std::string level;  // of a load; or "store_l1_hit", "store_l1_miss", "store"
  uint64_t samples = 0;
  double share = 0;
  std::optional<uint64_t> latency_cycles;  // the mean of its loads
  std::optional<uint64_t> hitm;
};

struct Grouping {
  std::vector<std::string> keys;
  std::vector<Group> groups;  // costliest first
};

// One event's samples, of one workload or of all.
struct Tally {
  Counts samples;
  Counts estimates;  // each sample weighted by its period: events, or nanoseconds for the timer
  std::map<lw_level, Latency> latency;  // of loads, if the event has latencies
};

struct Event {
  std::string name;
  std::string encoding;
  uint64_t measured = 0;  // the LW_BIT of each counter that it measures
  Tally total;
  // Summed over CPUs or threads. Running falls behind when the PMU is multiplexed or held.
  double enabled_seconds = 0;
  double running_seconds = 0;
  unsigned sample_rate = 0;  // asked for at present, in Hz; 0 with a fixed period
};

// In a report without --show-all.
inline constexpr size_t kMaxFindings = 500;

struct Workload {
  WorkloadName names;                    // or only the name "other"
  std::vector<Tally> events;             // parallel to Snapshot::events
  double weight = 0;                     // of all its samples, in the unit of Amount::weight
  std::map<Verdict, Amount> contention;  // since the start
};

// One of the costliest places in the code; a bounded set whose costs only grow.
struct Site {
  std::string workload;  // the name of one of Snapshot::workloads
  Verdict verdict = Verdict::contended;
  Frame frame;
  std::string data;
  Amount cost;
};

// taken = totals[LW_C_SAMPLES] + filtered + the sum of lost.
struct Accounting {
  uint64_t taken = 0;
  uint64_t filtered = 0;
  std::map<std::string, uint64_t> lost;  // by reason; every reason of the source is present
  std::optional<uint64_t> expected;      // the timer's elapsed time over its period
  // Counted samples that are missing from the lines, by reason.
  std::map<std::string, uint64_t> no_address;  // the timer recovered no address
  std::map<std::string, uint64_t> evicted;     // "kernel" table or user-space "profile"
  uint64_t throttles = 0;                      // times that the kernel paused an event
  uint64_t collisions = 0;       // pieces of a trace in which SPE dropped samples that overlapped
  uint64_t process_records = 0;  // of fork, exec, mmap and exit
  uint64_t lost_process_records = 0;
};

struct Watchpoints {
  uint64_t bursts = 0;
  uint64_t traps = 0;
  uint64_t lost_traps = 0;     // to a full ring
  uint64_t yields = 0;         // bursts given up to a debugger or another holder of the registers
  uint64_t cleared_lines = 0;  // hot lines that they showed not to be contended
};

// What a memory controller or a cache has counted, for the whole machine.
struct Traffic {
  int socket = 0;
  std::string pmu;
  std::string direction;  // "read" or "write" for memory traffic
  std::string event;      // for anything else
  std::string unit;
  double amount = 0;

  bool operator==(const Traffic&) const = default;
};

// A source that was tried.
struct SourceStatus {
  std::string source;  // "pebs", "ibs", "spe", "hardware" where the machine has none, or "timer"
  bool up = false;
  std::string reason;  // if down, one word: no_pmu, permission, no_btf, old_kernel, busy, error
  std::string detail;  // the cause and the fix
};

struct Agent {
  double cpu_seconds = 0;  // with its naming child
  uint64_t resident_bytes = 0;
  uint64_t kernel_bytes = 0;  // BPF maps and perf rings
  unsigned sampled_cpus = 0;
  unsigned attached_views = 0;
  std::optional<bool> config_loaded;          // the last time that the file was read
  std::optional<uint64_t> kernel_rate_limit;  // kernel.perf_event_max_sample_rate
};

struct Snapshot {
  std::string source;  // "pebs", "ibs", "spe", "timer" or "hardware"; empty if none is usable
  std::string filter;  // as it was typed
  ShareOf share_of = ShareOf::cpu_time;
  double seconds = 0;
  unsigned line_size = 64;  // 128 with --double-cl
  uint64_t measured = 0;    // the LW_BIT of each counter that any event measures
  Counts totals;
  std::vector<Event> events;
  std::vector<Finding> findings;  // costliest first, unless --sort says otherwise
  bool show_all = false;          // each finding is one line, and none is left out
  std::vector<Grouping> groupings;
  std::vector<Traffic> uncore;
  Accounting accounting;
  std::optional<Watchpoints> watchpoints;  // unless they are off
  std::vector<SourceStatus> sources;
  std::vector<std::string> notes;  // whole sentences: warnings, and what would give better names

  // For /metrics only.
  std::vector<Workload> workloads;
  std::vector<Site> sites;
  Agent agent;
  std::string view;  // the name of one of `views`
  std::vector<Snapshot> views;
};

}  // namespace lw::snapshot
