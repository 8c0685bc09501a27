#include "sources/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>
#include <malloc.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "linewatch.skel.h"
#include "sources/kernel_traits.h"
#include "sources/refusal.h"

namespace lw {
namespace {

int print_if_debugging(libbpf_print_level level, const char* format, va_list arguments) {
  if (level == LIBBPF_DEBUG || !std::getenv("LINEWATCH_DEBUG")) return 0;
  return std::vfprintf(stderr, format, arguments);
}

template <typename T>
Result<std::span<T>> map_array(const bpf_map* map, std::vector<Mapped>& owner) {
  const size_t count = bpf_map__max_entries(map);
  owner.push_back(LW_TRY(map_shared(bpf_map__fd(map), count * sizeof(T))));
  return std::span(reinterpret_cast<T*>(owner.back().get()), count);
}

}  // namespace

Programs::~Programs() = default;

Result<std::unique_ptr<Programs>> Programs::load(const Settings& settings) {
  const std::string types = btf_path(settings.roots);
  if (::access(types.c_str(), R_OK) != 0) return missing_btf(types);
  if (settings.needs_sample_flags && !decodes_ibs(settings.roots)) {
    return Error{.message = "this kernel's IBS driver does not decode memory accesses",
                 .fix = "Use Linux 6.1 or later",
                 .code = ENOSYS};
  }

  libbpf_set_print(print_if_debugging);
  const bpf_object_open_opts options = {.sz = sizeof(options), .btf_custom_path = types.c_str()};
  std::unique_ptr<Programs> programs(new Programs);
  programs->skeleton_ = {linewatch_bpf__open_opts(&options), linewatch_bpf__destroy};
  if (!programs->skeleton_) return system_error("cannot open the BPF object");
  LW_TRY(programs->configure(settings));
  const int error = linewatch_bpf__load(programs->skeleton_.get());
  if (error) return refused_bpf(settings.roots, -error);
  LW_TRY(programs->connect(settings));
  ::malloc_trim(0);  // the kernel's BTF took megabytes
  return programs;
}

Result<> Programs::configure(const Settings& settings) {
  linewatch_bpf& bpf = *skeleton_;
  const bool hardware = settings.sampler == Sampler::memory;
  bpf.rodata->config = settings.config;
  bpf_program__set_autoload(bpf.progs.on_memory_sample, hardware);
#if defined(__x86_64__)
  bpf_program__set_autoload(bpf.progs.on_tick, settings.sampler == Sampler::timer);
  bpf_program__set_autoload(bpf.progs.on_trap, settings.watchpoints);
#endif
  bpf_program__set_autoload(bpf.progs.on_fork, settings.config.by_pid);
  bpf_program__set_autoload(bpf.progs.on_task_exit, settings.config.by_pid);

  constexpr size_t kHashEntryBytes = 80;
  const size_t selected = settings.config.by_pid ? LW_MAX_SELECTED : 1;
  const size_t tables = hardware ? 2 * settings.cpus : 1;
  if (bpf_map__set_max_entries(bpf.maps.cpus, settings.cpus) ||
      bpf_map__set_max_entries(bpf.maps.tables, tables) ||
      bpf_map__set_max_entries(bpf.maps.selected, selected) ||
      bpf_map__set_max_entries(bpf.maps.ring, settings.ring_bytes)) {
    return system_error("cannot size the BPF maps");
  }
  map_bytes_ = settings.cpus * sizeof(lw_cpu) + tables * sizeof(lw_table) +
               selected * kHashEntryBytes + settings.ring_bytes + LW_RECIPES * sizeof(lw_recipe) +
               LW_SLOTS * sizeof(lw_program);
  return {};
}

Result<> Programs::connect(const Settings& settings) {
  linewatch_bpf& bpf = *skeleton_;
  cpus_ = LW_TRY(map_array<lw_cpu>(bpf.maps.cpus, mappings_));
  recipes_ = LW_TRY(map_array<lw_recipe>(bpf.maps.recipes, mappings_));
  const auto filters = LW_TRY(map_array<lw_program>(bpf.maps.programs, mappings_));
  slots_.emplace(bpf.bss->slots, filters);
  if (settings.sampler == Sampler::memory) {
    tables_ = LW_TRY(map_array<lw_table>(bpf.maps.tables, mappings_));
    sample_program_ = bpf_program__fd(bpf.progs.on_memory_sample);
  }
#if defined(__x86_64__)
  if (settings.sampler == Sampler::timer) sample_program_ = bpf_program__fd(bpf.progs.on_tick);
  trap_program_ = bpf_program__fd(bpf.progs.on_trap);
#endif

  const auto take = [](void* self, void* record, size_t size) {
    const auto& registers = *static_cast<const lw_registers*>(record);
    const size_t stack_size = std::min<size_t>(registers.stack_size, size - sizeof(registers));
    (*static_cast<Programs*>(self)->take_)(
        registers, {static_cast<const uint8_t*>(record) + sizeof(registers), stack_size});
    return 0;
  };
  ring_ = {ring_buffer__new(bpf_map__fd(bpf.maps.ring), take, this, nullptr), ring_buffer__free};
  if (!ring_) return system_error("cannot map the BPF ring");

  if (!settings.config.by_pid) return {};
  if (linewatch_bpf__attach(&bpf) != 0) return system_error("cannot follow forks in BPF");
  for (const int pid : settings.selected) {
    const uint8_t yes = 1;
    if (bpf_map_update_elem(bpf_map__fd(bpf.maps.selected), &pid, &yes, BPF_ANY) != 0) {
      return system_error(fmt::format("cannot select process {}", pid));
    }
  }
  return {};
}

int Programs::ring_fd() const {
  return bpf_map__fd(skeleton_->maps.ring);
}

lw_burst& Programs::burst() const {
  return skeleton_->bss->burst;
}

void Programs::drain_ring(const TakeRegisters& take) {
  take_ = &take;
  ring_buffer__consume(ring_.get());
  take_ = nullptr;
}

void Programs::learn(const lw_recipe& recipe) {
  lw_recipe& slot = recipes_[recipe.key % LW_RECIPES];
  lw_recipe unkeyed = recipe;
  unkeyed.key = 0;
  std::atomic_ref(slot.key).store(0);
  slot = unkeyed;
  std::atomic_ref(slot.key).store(recipe.key);
}

}  // namespace lw
