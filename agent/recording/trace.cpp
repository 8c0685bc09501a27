#include "recording/trace.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

namespace lw::recording {
namespace {

constexpr uint32_t kArmSpe = 4;
constexpr uint32_t kUnknownId = -1;
// The pid of a sample whose thread is still to be found.
constexpr uint32_t kPending = -2;

}  // namespace

void Trace::take_kernels(const Record& record, const Trailer& trailer, uint64_t time) {
  if (!pmu_type_) return;
  Cursor body(record.body(), contents_.header.swapped);
  if (record.type == PERF_RECORD_AUX) {
    uint64_t end = body.u64();
    end += body.u64();
    const uint64_t flags = body.u64();
    contents_.losses.throttles += (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
    contents_.losses.collisions += (flags & PERF_AUX_FLAG_COLLISION) != 0;
    if (flags & PERF_AUX_FLAG_PARTIAL) cuts_.emplace(trailer.cpu, end);
    return;
  }
  const spe::Schedule::Task named{body.u32(), body.u32()};
  if (record.type == PERF_RECORD_ITRACE_START) schedule_.add_turn(trailer.cpu, time, named);
  if (record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE) {
    schedule_.add_switch(trailer.cpu, time, record.misc & PERF_RECORD_MISC_SWITCH_OUT,
                         {trailer.pid, trailer.tid},
                         body.good() ? std::optional(named) : std::nullopt);
  }
}

void Trace::take_perfs(const Record& record) {
  Cursor body(record.body(), contents_.header.swapped);
  if (record.type == kAuxInfo) take_info(body);
  if (record.type != kTimeConversion) return;
  conversion_ = {.shift = body.u64() % 64, .factor = body.u64(), .zero = body.u64()};
  const uint64_t base = body.u64();
  const uint64_t mask = body.u64();
  const Bytes flags = body.take(2);
  if (!body.good() || flags[1] == std::byte{0}) return;
  conversion_.base = base;
  conversion_.mask = mask;
}

void Trace::take_info(Cursor body) {
  if (body.u32() != kArmSpe) return;
  body.u32();
  // The first version is two words. Later ones start with their version and their header's size.
  const bool is_first = body.left() <= 16;
  Cursor header = body;
  pmu_type_ = header.u64();
  if (is_first) return;
  body.take(header.u64(), 8);
  pmu_type_ = header.u64();
  for (uint64_t cpus = header.u64(); cpus && body.good(); --cpus) {
    body.u64();
    const uint32_t cpu = body.u64();
    Cursor values(body.take(body.u64(), 8), contents_.header.swapped);
    if (values.left()) cores_[cpu] = spe::Core(values.u64());
  }
}

Result<> Trace::take_data(Stream& stream, const Record& record, uint64_t now) {
  const Header& header = contents_.header;
  Cursor body(record.body(), header.swapped);
  const uint64_t size = body.u64();
  const uint64_t offset = body.u64();
  body.u64();
  const uint32_t index = body.u32();
  const uint32_t tid = body.u32();
  const uint32_t cpu = body.u32();
  if (!body.good()) return stream.corrupt(record, "a record of trace data lacks its fields");
  if (!pmu_type_ || header.layouts.empty()) return stream.follow(record, size, {});

  if (!contents_.trace_layout) {
    const auto own = std::ranges::find(header.layouts, *pmu_type_,
                                       [](const Layout& layout) { return layout.attr().type; });
    contents_.trace_layout = own == header.layouts.end() ? 0 : own - header.layouts.begin();
  }
  Buffer& buffer = buffers_[index];
  if (std::exchange(buffer.offset, offset) != offset) buffer.decoder.end_stretch();
  return stream.follow(record, size, [&](Bytes bytes) {
    while (!bytes.empty()) {
      const auto cut = cuts_.upper_bound({cpu, buffer.offset});
      const uint64_t whole =
          cut != cuts_.end() && cut->first == cpu ? cut->second - buffer.offset : UINT64_MAX;
      const size_t count = std::min<uint64_t>(whole, bytes.size());
      buffer.decoder.feed(bytes.first(count), operations_);
      if (count == whole) buffer.decoder.end_stretch();
      buffer.offset += count;
      bytes = bytes.subspan(count);
    }
    add_samples(cpu, tid, now);
  });
}

void Trace::add_samples(uint32_t cpu, uint32_t tid, uint64_t now) {
  uint64_t midr = 0;
  if (!absl::SimpleHexAtoi(contents_.header.cpuid, &midr)) midr = 0;
  // A thread's own buffer has no CPU.
  const auto listed = cpu == kUnknownId ? cores_.begin() : cores_.find(cpu);
  const spe::Core core = listed == cores_.end() ? spe::Core(midr) : listed->second;
  unknown_core_ |= !core.is_known();
  contents_.trace_fields |= core.fields();
  const size_t layout = *contents_.trace_layout;
  const uint64_t period = contents_.header.layouts[layout].fixed_period();

  for (const spe::Operation& operation : operations_) {
    if (operation.kind == spe::Operation::other) {
      ++contents_.others;
      continue;
    }
    const auto& [shift, factor, zero, base, mask] = conversion_;
    const bool timed = operation.timestamp && factor;
    const __uint128_t count = base + ((operation.timestamp.value_or(0) - base) & mask);
    contents_.timed &= timed;
    contents_.add({.time = timed ? zero + uint64_t(count * factor >> shift) : now,
                   .ip = operation.pc,
                   .addr = operation.address,
                   .data_src = core.data_src(operation),
                   .period = period,
                   .pid = kPending,
                   // A CPU's buffer names the first thread, and is for its children too.
                   .tid = operation.context.value_or(cpu == kUnknownId ? tid : kUnknownId),
                   .latency = operation.latency,
                   .cpu = uint16_t(std::min(cpu, LW_UNKNOWN_CPU))},
                  layout);
  }
  operations_.clear();
  if (tid != kUnknownId) first_thread_ = tid;
}

void Trace::finish() {
  if (!contents_.trace_layout) return;
  for (auto& [index, buffer] : buffers_) {
    buffer.decoder.end_stretch();
    contents_.losses.damaged += buffer.decoder.damaged();
  }
  for (const Change& change : contents_.changes) {
    const std::optional<TaskChange> parsed = parse_change(contents_.bytes_of(change));
    if (parsed && parsed->pid > 0) {
      schedule_.add_thread(change.time, {uint32_t(parsed->pid), uint32_t(parsed->tid)});
    }
  }
  uint64_t ownerless = 0;
  for (Array<Sample>& chunk : contents_.log.chunks()) {
    for (Sample& sample : chunk) {
      Task task = contents_.tasks[sample.who].key;
      if (task.pid != kPending) continue;
      std::optional<uint32_t> context =
          task.tid == kUnknownId ? std::nullopt : std::optional(task.tid);
      spe::Schedule::Task owner = schedule_.find(task.cpu, sample.time, context);
      if (owner.tid == kUnknownId) {
        ++ownerless;
        owner = schedule_.find(task.cpu, sample.time, first_thread_);
      }
      sample.who = contents_.tasks.add({owner.pid, owner.tid, 0, task.cpu});
    }
  }

  if (ownerless) {
    contents_.header.warnings.push_back(fmt::format(
        "{} samples have neither a thread id nor a context switch to tell their thread. Record as "
        "root, with --switch-events.",
        ownerless));
  }
  if (unknown_core_) {
    contents_.header.warnings.push_back(fmt::format(
        "The codes of SPE's data sources are not known for this core ({}), so levels come from "
        "its events alone, and peer hits are missing.",
        contents_.header.cpuid.empty() ? "the recording does not name it"
                                       : contents_.header.cpuid));
  }
}

}  // namespace lw::recording
