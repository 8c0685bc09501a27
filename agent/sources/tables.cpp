#include "sources/tables.h"

#include <atomic>
#include <bit>
#include <utility>

#include "sys/clock.h"

namespace lw {
namespace {

// A writer takes under a microsecond, unless a hypervisor has stopped its CPU.
bool writer_has_left(lw_cpu& cpu) {
  const std::atomic_ref sequence(cpu.sequence);
  const uint64_t seen = sequence.load();
  if (seen % 2 == 0) return true;
  for (const Time end = Clock::now() + 200us; Clock::now() < end;) {
    if (sequence.load() != seen) return true;
  }
  return false;
}

Observation observation_of(const lw_entry& entry, const decode::Shape& shape) {
  Observation observation{.sample = entry.sample,
                          .last_time = entry.last_time,
                          .samples = entry.samples,
                          .latency = entry.latency,
                          .slots = entry.slots,
                          .op = shape.op,
                          .acquires = shape.acquires,
                          .only_checks = shape.only_checks};
  observation.sample.size = shape.size;
  return observation;
}

}  // namespace

void TableReader::drain(Batch& batch, Fates& fates) {
  size_t samples = 0;
  for (size_t i = 0; i < cpus_.size(); ++i) {
    const uint64_t active = cpus_[i].active;
    const size_t taken = std::atomic_ref(tables_[2 * i + active].taken).load();
    if (retired_[i] || taken == 0) continue;
    samples += std::min<size_t>(taken, size_t{LW_SETS} * LW_WAYS);
    std::atomic_ref(cpus_[i].active).store(active ^ 1);
    retired_[i] = true;
  }
  batch.observations.reserve(batch.observations.size() + samples);
  for (size_t i = 0; i < cpus_.size(); ++i) {
    if (!retired_[i] || !writer_has_left(cpus_[i])) continue;
    take(tables_[2 * i + (cpus_[i].active ^ 1)], batch, fates);
    retired_[i] = false;
  }
}

const decode::Shape& TableReader::shape_of(const lw_entry& entry) {
  const lw_op op = sampled_op(entry.sample.data_src);
  const auto code = std::to_array(entry.code);
  Decoded& known = decoded_[lw_mix(op, entry.sample.ip) % decoded_.size()];
  if (known.op != op || known.code != code) known = {code, op, decode::sampled_shape(op, code)};
  return known.shape;
}

void TableReader::take(lw_table& table, Batch& batch, Fates& fates) {
  fates.taken += std::exchange(table.taken, 0);
  fates.filtered += std::exchange(table.filtered, 0);
  fates.table_full += std::exchange(table.rows_full, 0);
  fates.evicted += std::exchange(table.evicted, 0);
  static_assert(LW_ROWS % LW_ROWS_A_BIT == 0 && LW_ROWS / LW_ROWS_A_BIT <= 64);
  for (uint64_t used = std::exchange(table.used_rows, 0); used; used &= used - 1) {
    const size_t first = size_t(std::countr_zero(used)) * LW_ROWS_A_BIT;
    for (lw_row& row : std::span(table.rows).subspan(first, LW_ROWS_A_BIT)) {
      if (row.key) batch.rows.push_back(std::exchange(row, {}));
    }
  }
  for (size_t set = 0; set < LW_SETS; ++set) {
    // Ways are taken in no order, so a branch on each would be mispredicted.
    unsigned ways = 0;
    for (size_t way = 0; way < LW_WAYS; ++way) ways |= (table.sets[set].ranks[way] != 0) << way;
    if (ways) table.sets[set] = {};
    for (; ways; ways &= ways - 1) {
      const lw_entry& entry = table.entries[set * LW_WAYS + std::countr_zero(ways)];
      batch.observations.emplace_back(observation_of(entry, shape_of(entry))).weight =
          double(by_latency_ ? entry.cost : entry.samples);
    }
  }
}

}  // namespace lw
