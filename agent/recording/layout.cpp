#include "recording/layout.h"

#include <algorithm>
#include <array>
#include <bit>

namespace lw::recording {
namespace {

// Newer than the kernel headers that we build with.
constexpr uint64_t kBranchCounters = 1 << 19;

constexpr uint64_t kTrailed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                              PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
constexpr uint64_t kVarying = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
                              PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
                              PERF_SAMPLE_STACK_USER;

std::byte mirrored(std::byte bits) {
  std::byte mirror{};
  for (int i = 0; i < 8; ++i) mirror |= (bits >> i & std::byte{1}) << (7 - i);
  return mirror;
}

void skip_counts(Cursor& cursor, uint64_t format) {
  const uint64_t values = format & PERF_FORMAT_GROUP ? cursor.u64() : 1;
  cursor.take(
      std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)), 8);
  cursor.take(values, 8 + 8 * std::popcount(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

void skip_registers(Cursor& cursor, uint64_t mask) {
  const uint64_t abi = cursor.u64();
  // What a later kind of dump adds is of a size that we cannot know.
  if (abi > PERF_SAMPLE_REGS_ABI_64) cursor.take(UINT64_MAX);
  if (abi != PERF_SAMPLE_REGS_ABI_NONE) cursor.take(std::popcount(mask), 8);
}

}  // namespace

perf_event_attr read_attr(Bytes bytes, bool swapped) {
  std::array<std::byte, sizeof(perf_event_attr)> raw{};
  std::ranges::copy(bytes.first(std::min(bytes.size(), raw.size())), raw.begin());
  if (swapped) {
    constexpr size_t kFlags = 40;
    std::byte* field = raw.data();
    for (const size_t size : {4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8, 8, 8, 4, 4, 8}) {
      // A compiler for the other byte order fills a bit field from the other end.
      if (field == &raw[kFlags]) {
        std::transform(field, field + size, field, mirrored);
      } else {
        std::reverse(field, field + size);
      }
      field += size;
    }
  }
  return std::bit_cast<perf_event_attr>(raw);
}

Layout::Layout(const perf_event_attr& attr, bool swapped)
    : swapped_(swapped),
      varies_(attr.sample_type & kVarying),
      fixed_period_(attr.freq || !attr.sample_period ? 1 : attr.sample_period),
      attr_(attr) {
  Offset next = sizeof(perf_event_header);
  const auto place = [&](uint64_t field) {
    return has(field) ? std::exchange(next, next + 8) : kAbsent;
  };
  const Offset identifier = place(PERF_SAMPLE_IDENTIFIER);
  ip_ = place(PERF_SAMPLE_IP);
  tid_ = place(PERF_SAMPLE_TID);
  time_ = place(PERF_SAMPLE_TIME);
  addr_ = place(PERF_SAMPLE_ADDR);
  id_ = std::min(identifier, place(PERF_SAMPLE_ID));
  place(PERF_SAMPLE_STREAM_ID);
  cpu_ = place(PERF_SAMPLE_CPU);
  period_ = place(PERF_SAMPLE_PERIOD);
  head_size_ = std::exchange(next, 0);
  weight_ = place(PERF_SAMPLE_WEIGHT_TYPE);
  data_src_ = place(PERF_SAMPLE_DATA_SRC);
  place(PERF_SAMPLE_TRANSACTION);
  tail_size_ = next;
}

size_t Layout::tail_of(Bytes record) const {
  Cursor cursor(record, swapped_);
  cursor.take(head_size_);
  if (has(PERF_SAMPLE_READ)) skip_counts(cursor, attr_.read_format);
  if (has(PERF_SAMPLE_CALLCHAIN)) cursor.take(cursor.u64(), 8);
  if (has(PERF_SAMPLE_RAW)) cursor.take(cursor.u32());
  if (has(PERF_SAMPLE_BRANCH_STACK)) {
    const uint64_t branches = cursor.u64();
    if (attr_.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) cursor.u64();
    cursor.take(branches, attr_.branch_sample_type & kBranchCounters ? 32 : 24);
  }
  if (has(PERF_SAMPLE_REGS_USER)) skip_registers(cursor, attr_.sample_regs_user);
  if (has(PERF_SAMPLE_STACK_USER) && !cursor.take(cursor.u64()).empty()) cursor.u64();
  return cursor.good() ? record.size() - cursor.left() : record.size() + 1;
}

uint64_t Layout::cgroup_of(Bytes rest) const {
  Cursor cursor(rest, swapped_);
  if (has(PERF_SAMPLE_REGS_INTR)) skip_registers(cursor, attr_.sample_regs_intr);
  if (has(PERF_SAMPLE_PHYS_ADDR)) cursor.u64();
  return cursor.u64();
}

uint64_t Layout::trailing_id(Bytes record) const {
  if (!attr_.sample_id_all || !has(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) return 0;
  const uint64_t after = has(PERF_SAMPLE_IDENTIFIER) ? 0 : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
  const size_t back = 8 + 8 * std::popcount(attr_.sample_type & after);
  return back < record.size() ? load<uint64_t>(&record[record.size() - back], swapped_) : 0;
}

std::optional<Trailer> Layout::read_trailer(Bytes record) const {
  if (!attr_.sample_id_all) return Trailer{};
  Trailer trailer{.size = size_t(8 * std::popcount(attr_.sample_type & kTrailed))};
  if (trailer.size + sizeof(perf_event_header) > record.size()) return std::nullopt;
  Cursor cursor(record.last(trailer.size), swapped_);
  if (has(PERF_SAMPLE_TID)) {
    trailer.pid = cursor.u32();
    trailer.tid = cursor.u32();
  }
  if (has(PERF_SAMPLE_TIME)) trailer.time = cursor.u64();
  cursor.take(std::popcount(attr_.sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)), 8);
  if (has(PERF_SAMPLE_CPU)) trailer.cpu = cursor.u32();
  return trailer;
}

}  // namespace lw::recording
