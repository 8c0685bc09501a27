#include "profile/owners.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <bitset>

// Threads that share some bytes are often seen at them together. Bytes that are only handed on are
// used by many threads too, but never by two at once.
namespace lw {
namespace {

constexpr size_t kOffsets = 128;
// So many meetings have to be missing before that means anything.
constexpr double kTellingMeetings = 8;

struct Meetings {
  double expected = 0;  // if every thread used its bytes all the time
  double seen = 0;
  bool several_threads = false;
};

// Whoever holds a lock is never seen at its data together with those who wait for it.
bool has_one_lock(const Line& line) {
  std::bitset<kOffsets / 8> locks;
  std::bitset<kOffsets / 8> data;
  for (const Use& use : line.uses) {
    if (use.writes()) (use.acquires ? locks : data).set(use.offset / 8);
  }
  return locks.count() == 1 && (data & ~locks).any();
}

std::array<Meetings, kOffsets> meetings_by_offset(const Line& line) {
  std::array<double, kOffsets> at_offset{};
  absl::flat_hash_map<int, double> of_thread;
  absl::flat_hash_map<std::pair<int, unsigned>, double> of_thread_at_offset;
  double all = 0;
  for (const Use& use : line.uses) {
    const auto samples = double(use.amount.samples);
    all += samples;
    at_offset[use.offset] += samples;
    of_thread[use.tid] += samples;
    of_thread_at_offset[{use.tid, use.offset}] += samples;
  }
  std::array<Meetings, kOffsets> meetings{};
  for (const Use& use : line.uses) {
    const double others = all - of_thread[use.tid];
    const double others_here = at_offset[use.offset] - of_thread_at_offset[{use.tid, use.offset}];
    if (others > 0) meetings[use.offset].expected += use.in_company * others_here / others;
    meetings[use.offset].seen += use.met_at_bytes;
    meetings[use.offset].several_threads |= others_here > 0;
  }
  return meetings;
}

// The offsets whose bytes several threads use, but one after the other. Each alone may have too
// few samples to tell, so all that are not plainly shared are tested together.
std::bitset<kOffsets> handed_on(const Line& line) {
  if (has_one_lock(line) || std::ranges::none_of(line.uses, &Use::in_company)) return {};
  const std::array<Meetings, kOffsets> meetings = meetings_by_offset(line);
  std::bitset<kOffsets> offsets;
  Meetings sum;
  for (size_t offset = 0; offset < kOffsets; ++offset) {
    const auto [expected, seen, several_threads] = meetings[offset];
    if (!several_threads || (expected >= 3 && 2 * seen > expected)) continue;
    offsets.set(offset);
    sum = {sum.expected + expected, sum.seen + seen};
  }
  if (sum.expected < kTellingMeetings || 4 * sum.seen > sum.expected) return {};
  return offsets;
}

}  // namespace

std::vector<int> owners_of(const Line& line) {
  const std::bitset<kOffsets> moving = handed_on(line);
  std::vector<int> owners;
  owners.reserve(line.uses.size());
  for (const Use& use : line.uses) owners.push_back(moving[use.offset] ? ~use.offset : use.tid);
  return owners;
}

}  // namespace lw
