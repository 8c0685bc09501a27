#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <span>

#include "profile/line.h"
#include "profile/observation.h"

namespace lw {

// The one accumulator of who uses which line, whatever feeds it.
class Profile {
 public:
  using Lines = absl::node_hash_map<LineId, Line>;
  static constexpr size_t kMaxUsesOfLine = 2048;

  // Past `max_uses` in all, the least sampled lines go.
  Profile(unsigned line_size, size_t max_uses) : line_size_(line_size), max_uses_(max_uses) {}

  void add(const Observation& observation, const ProcessRef& process);
  // Returns the use that the trap belongs to, valid until the profile next changes.
  const Use* add_trap(const Observation& trap, const ProcessRef& process);
  // What shares are parts of. It includes samples that reach no line.
  void add_to_total(double weight) { total_ += weight; }
  // For a recording, whose lines are summed before they come here. Nothing is evicted for them.
  void adopt(const LineId& id, Line line);
  void add_to_process(const ProcessRef& process, double weight);

  // Halves everything, so that a profile that runs for ever describes the recent past.
  void age();

  [[nodiscard]] unsigned line_size() const { return line_size_; }
  [[nodiscard]] double total() const { return total_; }
  // The weight of the processes that use these lines.
  [[nodiscard]] double weight_of_users(std::span<const Line* const> lines) const;
  [[nodiscard]] uint64_t evicted() const { return evicted_; }
  [[nodiscard]] const Lines& lines() const { return lines_; }
  [[nodiscard]] Line* find(const LineId& id);

 private:
  struct ProcessWeight {
    ProcessRef process;
    double weight = 0;
  };

  std::pair<Line*, Use*> find_use(const Observation& observation, const ProcessRef& process);
  bool admits(const Observation& observation);
  void evict_coldest();
  void forget_unused_processes();

  unsigned line_size_;
  size_t max_uses_;
  size_t max_processes_ = max_uses_;  // before the next look for those that have ended
  Lines lines_;
  absl::flat_hash_map<const Process*, ProcessWeight> processes_;
  size_t uses_ = 0;
  double total_ = 0;
  uint64_t evicted_ = 0;
  bool flooded_ = false;  // lines have been evicted since it last aged
};

}  // namespace lw
