#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "bpf/config.h"
#include "bpf/registers.h"
#include "bpf/table.h"
#include "filter/slots.h"
#include "sys/fd.h"
#include "sys/files.h"
#include "sys/result.h"

struct linewatch_bpf;
struct ring_buffer;

namespace lw {

// The program that takes samples, if BPF sees them at all.
enum class Sampler { none, timer, memory };

// The loaded BPF programs and their maps. Once loaded, nothing here makes a map system call:
// the kernel skips the samples that arrive during one.
class Programs {
 public:
  struct Settings {
    Roots roots;
    lw_config config{};
    std::vector<int> selected;  // pids, with config.by_pid
    size_t cpus = 1;            // one more than the highest possible CPU
    Sampler sampler = Sampler::none;
    bool needs_sample_flags = false;
    bool watchpoints = false;
    size_t ring_bytes = 0;  // a power of two
  };
  using TakeRegisters = std::function<void(const lw_registers&, std::span<const uint8_t> stack)>;

  static Result<std::unique_ptr<Programs>> load(const Settings& settings);
  ~Programs();

  [[nodiscard]] int sample_program() const { return sample_program_; }
  [[nodiscard]] int trap_program() const { return trap_program_; }
  // Readable after a tick at lw_burst.awaited_ip, and whenever records wait.
  [[nodiscard]] int ring_fd() const;

  [[nodiscard]] std::span<lw_cpu> cpus() const { return cpus_; }
  [[nodiscard]] std::span<lw_table> tables() const { return tables_; }
  [[nodiscard]] lw_burst& burst() const;
  [[nodiscard]] filter::Slots& slots() { return *slots_; }
  [[nodiscard]] size_t map_bytes() const { return map_bytes_; }

  // Passes each waiting tick and trap.
  void drain_ring(const TakeRegisters& take);
  void learn(const lw_recipe& recipe);

 private:
  Programs() = default;
  Result<> configure(const Settings& settings);
  Result<> connect(const Settings& settings);

  std::unique_ptr<linewatch_bpf, void (*)(linewatch_bpf*)> skeleton_{nullptr, nullptr};
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_{nullptr, nullptr};
  std::vector<Mapped> mappings_;
  std::span<lw_cpu> cpus_;
  std::span<lw_table> tables_;
  std::span<lw_recipe> recipes_;
  std::optional<filter::Slots> slots_;
  const TakeRegisters* take_ = nullptr;
  size_t map_bytes_ = 0;
  int sample_program_ = -1;
  int trap_program_ = -1;
};

}  // namespace lw
