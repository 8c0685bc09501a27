// replay FILE warm|cold|worst: passes a file of samples through the hardware program and the drain.
// Prints the samples counted, their HITMs, and the nanoseconds spent in BPF and in user space.
#include "replay.h"

#include <bpf/bpf.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <fstream>
#include <thread>

#include "filter/slots.h"
#include "snapshot/ledger.h"
#include "sources/tables.h"
#include "sys/usage.h"

// It needs the types above.
#include "replay.skel.h"

namespace lw {
namespace {

constexpr size_t kUses = 20'000;  // as under serve
constexpr uint64_t kCode = 0x400000;
constexpr size_t kColdSamples = 4096;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

template <typename T>
std::span<T> mapped(const bpf_map* map) {
  const size_t count = bpf_map__max_entries(map);
  void* start =
      ::mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
  return {static_cast<T*>(start), count};
}

replay_bpf& load() {
  replay_bpf* bpf = replay_bpf__open();
  require(bpf, "cannot open BPF");
  lw_config& config = bpf->rodata->config = {.use_v2 = 1, .event_count = 2};
  for (const uint64_t index : {0, 1}) {
    config.events[index] = {.config = index,
                            .fields = LW_HAS_LEVEL | LW_HAS_HITM | LW_HAS_LATENCY,
                            .filter = {0, LW_OP_RMW, 1, 1},
                            .index = index};
  }
  bpf_map__set_max_entries(bpf->maps.cpus, libbpf_num_possible_cpus());
  bpf_map__set_max_entries(bpf->maps.tables, 2 * libbpf_num_possible_cpus());
  require(replay_bpf__load(bpf) == 0, "cannot load BPF");
  return *bpf;
}

void play(const replay_bpf& bpf, uint64_t first, uint64_t count) {
  const std::array range = {first, count};
  bpf_test_run_opts run{.sz = sizeof(run), .ctx_in = range.data(), .ctx_size_in = sizeof(range)};
  require(bpf_prog_test_run_opts(bpf_program__fd(bpf.progs.replay), &run) == 0, "cannot run BPF");
}

// What a busy program does to the caches of its core between two samples.
void chill() {
  static std::vector<uint64_t> other(1 << 20);
  for (size_t i = 0; i < other.size(); i += 8) ++other[i];
}

void replay(const char* path, std::string_view mode) {
  replay_bpf& bpf = load();
  const auto stream = mapped<replayed>(bpf.maps.stream);
  TableReader reader(mapped<lw_cpu>(bpf.maps.cpus), mapped<lw_table>(bpf.maps.tables), true);
  filter::Slots slots(bpf.bss->slots, mapped<lw_program>(bpf.maps.programs));
  std::vector<filter::Loaded> views;
  for (int view = 0; mode == "worst" && view < 8; ++view) {
    const std::string text = fmt::format(
        "comm == re* && mem_op in (load, store) && (weight > {} || mem_lvl > l1 || cpu < 999)",
        view);
    const auto compiled = filter::compile(filter::parse(text).value(), {.fields = ~0U});
    views.push_back(filter::Loaded::load(slots, compiled.value()).value());
  }
  require(::mmap(reinterpret_cast<void*>(kCode), 4096, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED,
          "cannot map the code");
  for (size_t site = 0; site < 1024; ++site) {  // mov 8(%rdi),%rax and mov %rax,8(%rdi)
    reinterpret_cast<uint32_t*>(kCode)[site] = site % 2 ? 0x08478948 : 0x08478b48;
  }

  CgroupNames cgroups({}, std::nullopt);
  Ledger ledger(cgroups, {LW_HAS_LATENCY, 0}, snapshot::ShareOf::load_latency);
  Tracker tracker("/proc");
  Profile profile(64, kUses);
  Fates fates;
  Duration draining{};
  const auto drain = [&] {
    if (mode == "cold") chill();
    const Duration before = thread_cpu_time();
    Batch batch;
    reader.drain(batch, fates);
    std::ranges::sort(batch.observations, {}, [](const Observation& o) { return o.sample.time; });
    for (const lw_row& row : batch.rows) ledger.add(row);
    for (const Observation& one : batch.observations) {
      profile.add(one, tracker.at(int(one.sample.pid), one.sample.time));
    }
    draining += thread_cpu_time() - before;
  };

  std::ifstream file(path);
  // The agent drains each CPU after about one batch. The worst case leaves the table full.
  for (size_t played = 0; file.read(reinterpret_cast<char*>(stream.data()), stream.size_bytes());) {
    if (mode != "cold") play(bpf, 0, stream.size());
    for (size_t i = 0; mode == "cold" && i < stream.size(); ++i) {
      chill();
      play(bpf, i, 1);
    }
    played += stream.size();
    if (mode == "cold" && played == kColdSamples) break;
    if (mode != "worst") drain();
  }
  drain();

  snapshot::Snapshot totals{.events = std::vector<snapshot::Event>(2)};
  ledger.copy_to(totals);
  fmt::print("{} {} {} {}\n", totals.totals[LW_C_SAMPLES],
             totals.totals[LW_C_LOCAL_HITM] + totals.totals[LW_C_REMOTE_HITM], bpf.bss->nanoseconds,
             std::chrono::nanoseconds(draining).count());
}

}  // namespace
}  // namespace lw

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  // As in the agent, malloc then takes locks and references are counted atomically.
  std::thread([] {}).join();
  lw::replay(argv[1], argv[2]);
}
