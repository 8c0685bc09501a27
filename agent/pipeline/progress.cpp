#include "pipeline/progress.h"

namespace lw {
namespace {

void subtract(uint64_t& later, uint64_t earlier) {
  later -= std::min(later, earlier);
}

}  // namespace

Progress operator-(Progress later, const Progress& earlier) {
  later.time -= earlier.time;
  snapshot::Accounting& books = later.accounting;
  const snapshot::Accounting& before = earlier.accounting;
  subtract(books.taken, before.taken);
  subtract(books.filtered, before.filtered);
  subtract(books.throttles, before.throttles);
  subtract(books.collisions, before.collisions);
  subtract(books.process_records, before.process_records);
  subtract(books.lost_process_records, before.lost_process_records);
  if (before.expected) subtract(*books.expected, *before.expected);
  for (const auto& [reason, count] : before.lost) subtract(books.lost[reason], count);
  for (const auto& [table, count] : before.evicted) subtract(books.evicted[table], count);
  for (size_t i = 0; i < earlier.readings.size(); ++i) {
    subtract(later.readings[i].count, earlier.readings[i].count);
    subtract(later.readings[i].enabled_ns, earlier.readings[i].enabled_ns);
    subtract(later.readings[i].running_ns, earlier.readings[i].running_ns);
  }
  for (size_t i = 0; i < earlier.uncore.size(); ++i) {
    later.uncore[i].amount -= earlier.uncore[i].amount;
  }
  return later;
}

}  // namespace lw
