// play SCRIPT [NAME=NUMBER...]: plays a script through the stand-in PMU, one thread on each of its
// CPUs, and prints how many samples the PMU took. lab/script.py writes the scripts.
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "standin/device.h"
#include "tools/settings.h"

// The samples point at these, so that there are real instructions to decode and name.
extern "C" [[gnu::noinline]] uint64_t load_word(const volatile uint64_t* word) {
  return *word;
}

extern "C" [[gnu::noinline]] void store_word(volatile uint64_t* word, uint64_t value) {
  *word = value;
}

// Lines that the same instructions use are one finding, so a second finding needs others.
extern "C" [[gnu::noinline]] uint64_t load_other(const volatile uint32_t* half) {
  return *half;
}

extern "C" [[gnu::noinline]] void store_other(volatile uint32_t* half, uint32_t value) {
  *half = value;
}

namespace {

constexpr uintptr_t kArena = 0x10'0000'0000;
constexpr size_t kArenaSize = 256 << 20;
constexpr uint64_t kStore = 4;
constexpr uint64_t kUnset = UINT64_MAX;

struct Row {
  uint64_t count = 0;
  uint64_t stride = 0;  // added to the address after each sample
  standin_op op{};
};

struct Stage {
  Settings settings;
  int device;
  std::barrier<> round_end;
  std::atomic<uint64_t> taken = 0;
};

uintptr_t function_for(bool other, bool store) {
  const auto address = [](auto* function) { return reinterpret_cast<uintptr_t>(function); };
  if (other) return store ? address(store_other) : address(load_other);
  return store ? address(store_word) : address(load_word);
}

std::map<int, std::vector<Row>> read_script(const char* path) {
  FILE* file = std::fopen(path, "re");
  if (file == nullptr) err(1, "%s", path);
  std::map<int, std::vector<Row>> rows_by_cpu;
  int cpu = 0;
  Row row;
  standin_op& op = row.op;
  while (std::fscanf(file, "%x %" SCNx64 " %" SCNx64 " %llx %llx %llx %llx %x %x", &cpu, &row.count,
                     &row.stride, &op.ip, &op.addr, &op.data_src, &op.period, &op.latency,
                     &op.event) == 9) {
    if (op.ip <= 1) op.ip = function_for(op.ip == 1, (op.data_src & kStore) != 0);
    rows_by_cpu[cpu].push_back(row);
  }
  if (std::feof(file) == 0) errx(1, "%s: malformed row", path);
  std::fclose(file);
  return rows_by_cpu;
}

void pin(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  if (sched_setaffinity(0, sizeof(set), &set) != 0) err(1, "CPU %d", cpu);
}

void touch(const standin_op& op, uint64_t times) {
  auto* word = reinterpret_cast<uint64_t*>(op.addr);
  for (uint64_t i = 0; i < times; ++i) {
    if ((op.data_src & kStore) != 0) {
      store_word(word, i);
    } else {
      load_word(word);
    }
  }
}

void flush(Stage& stage, standin_batch& batch) {
  if (batch.count == 0) return;
  batch.patient = stage.settings.at("await");
  int taken = 0;
  while ((taken = ioctl(stage.device, STANDIN_PLAY, &batch)) < 0 && errno == EAGAIN) usleep(1000);
  if (taken < 0) err(1, "play");
  stage.taken += taken;
  batch.count = 0;
}

void join_cgroup(uint64_t name) {
  const std::string path = std::to_string(name) + "/cgroup.procs";
  const int members = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (members < 0 || write(members, "0", 1) != 1) err(1, "%s", path.c_str());
  close(members);
}

// Each round holds its share of every row, and the threads finish a round together.
void perform(Stage& stage, int cpu, std::vector<Row> rows) {
  const uint64_t rounds = stage.settings.at("rounds");
  const uint64_t per_nmi = stage.settings.at("per_nmi");
  const uint64_t target = stage.settings.at("target");
  const uint64_t pause_us = stage.settings.at("pause_us");
  const uint64_t touches = stage.settings.at("touch");
  pin(cpu);
  while (ioctl(stage.device, STANDIN_RUNNING) < static_cast<int>(stage.settings.at("await"))) {
    usleep(10'000);
  }
  stage.round_end.arrive_and_wait();

  standin_batch batch{.cpu = target == kUnset ? cpu : static_cast<int>(target)};
  for (uint64_t round = 0; round < rounds; ++round) {
    if (stage.settings.at("tour") != 0) join_cgroup(round);
    for (Row& row : rows) {
      for (uint64_t n = row.count * round / rounds; n < row.count * (round + 1) / rounds; ++n) {
        touch(row.op, touches);
        batch.ops[batch.count++] = row.op;
        row.op.addr += row.stride;
        if (batch.count == per_nmi) flush(stage, batch);
      }
    }
    flush(stage, batch);
    if (pause_us != 0) usleep(pause_us);
    stage.round_end.arrive_and_wait();
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) errx(2, "usage: play SCRIPT [NAME=NUMBER...]");
  const Settings settings = parse_settings(
      {
          {"rounds", 100},
          {"per_nmi", 1},      // samples
          {"pause_us", 0},     // after each round
          {"touch", 0},        // real accesses for each sample, for watchpoints to see
          {"await", 0},        // start once so many events are sampling on each CPU
          {"tour", 0},         // play round N in the cgroup ./N
          {"target", kUnset},  // the CPU to interrupt, whatever it runs
      },
      argv + 2);
  if (settings.at("per_nmi") - 1 >= STANDIN_MAX_OPS) errx(2, "per_nmi is out of range");
  const auto rows_by_cpu = read_script(argv[1]);

  if (mmap(reinterpret_cast<void*>(kArena), kArenaSize, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
           0) == MAP_FAILED) {
    err(1, "mmap");
  }
  Stage stage{settings, open("/dev/standin", O_RDWR | O_CLOEXEC),
              std::barrier<>(std::ssize(rows_by_cpu))};
  if (stage.device < 0) err(1, "/dev/standin");

  std::vector<std::jthread> threads;
  threads.reserve(rows_by_cpu.size());
  for (const auto& [cpu, rows] : rows_by_cpu)
    threads.emplace_back(perform, std::ref(stage), cpu, rows);
  threads.clear();
  std::printf("taken=%" PRIu64 " pid=%d\n", stage.taken.load(), getpid());
}
