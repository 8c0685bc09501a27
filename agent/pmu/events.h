#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bpf/sample.h"
#include "pmu/kinds.h"
#include "sys/cpus.h"
#include "sys/files.h"
#include "sys/result.h"

namespace lw::pmu {

inline constexpr size_t kMaxEvents = 48;

// What the user asked for.
struct Request {
  unsigned ops = LW_OP_RMW;        // -t, as an lw_op mask
  std::vector<std::string> specs;  // each -e, as typed
  std::optional<unsigned> ldlat;
  bool user = true;
  bool kernel = true;
  std::optional<uint64_t> period;  // -c; without it the kernel holds `frequency`
  unsigned frequency = 0;          // samples a second, for each CPU and event
};

// One event on one PMU, ready to open.
struct Event {
  std::string name;      // the same on every PMU of a hybrid: "mem-loads"
  std::string encoding;  // perf's spelling: "cpu/mem-loads,ldlat=30/pp"
  // Complete but for what the scope decides: disabled, inherit, enable_on_exec, read_format, clock.
  perf_event_attr attr{};
  std::optional<perf_event_attr> leader;  // must head the event's group
  CpuList cpus;                           // empty for all
  std::string cpus_file;                  // lists those that are online
  uint64_t busy_rate = 0;                 // a guess at the events a second on a busy CPU
  uint64_t period_step = 1;
  bool is_trace = false;  // the hardware writes records that BPF never sees

  // For the BPF program.
  unsigned ops = 0;          // the lw_op mask to keep
  unsigned fields = 0;       // lw_field bits
  unsigned min_latency = 0;  // drop the loads at or below this
  // What the event's firing means: data_src = (data_src & ~implied_mask) | implied_bits.
  uint64_t implied_mask = 0;
  uint64_t implied_bits = 0;
};

struct Plan {
  std::string source;         // "pebs", "ibs" or "spe"
  std::vector<Event> events;  // no two with the same type and config
  // The code to keep: -u and -k, narrowed by the modifiers of -e. Some drivers cannot filter.
  bool user = true;
  bool kernel = true;
  // The driver fills data_src only on kernels whose perf_sample_data has sample_flags.
  bool needs_sample_flags = false;
  std::vector<std::string> notes;  // what the user should know, such as a rounded period
};

// Chooses and encodes the events of this machine. A machine without a memory PMU gives ENODEV; a
// request that this machine's PMU cannot serve gives a usage error.
Result<Plan> plan(const Roots& roots, const Request& request);

// The fixed period at which a busy CPU gives about so many samples a second.
uint64_t period_for(const Event& event, unsigned hertz);

// The kernel refuses a frequency above its limit, which it may have lowered by itself. Adds a note
// if it returns less.
uint64_t limit_frequency(const Roots& roots, uint64_t hertz, std::vector<std::string>& notes);

// While any PMU event anywhere has a frequency, the kernel keeps the tick running on every
// nohz_full CPU. Where there are such CPUs, this turns frequencies into periods if it may, and else
// warns.
void spare_nohz_full(const Roots& roots, bool may_fix_periods, Plan& plan);

// An event in a recording, as a plan of that one event, of which only the name and the meaning
// hold. Nothing if we do not know it. `cpuid` is perf's: "GenuineIntel,6,85,4", or empty.
std::optional<Plan> recognise(const std::string& cpuid, const std::string& pmu,
                              const perf_event_attr& attr);

struct Listed {
  const Kind* kind;
  std::string usual_encoding;
  Result<Plan> plan;  // of this event alone, or why the machine cannot sample it
};

// The named events of this machine's vendor, or of its architecture's if it has no memory PMU, as
// the options in the request would encode them.
Result<std::vector<Listed>> list(const Roots& roots, Request request);

}  // namespace lw::pmu
