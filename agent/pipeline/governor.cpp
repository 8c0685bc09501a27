#include "pipeline/governor.h"

#include <algorithm>
#include <utility>

namespace lw {
namespace {

// Of the machine. The rest of the 0.5% is for naming and scrapes.
constexpr double kBudget = 0.0045;
// Part of the cost does not fall with the rate, and below this the counters would mean little.
constexpr unsigned kLowestFraction = 4;
// What the kernel takes from a process to write one, on a busy host.
constexpr Duration kRecordCost = 1900ns;

}  // namespace

std::optional<unsigned> Governor::review(const Spent& spent, unsigned cpus) {
  const Spent last = std::exchange(last_, spent);
  const double cost =
      to_seconds(spent.cpu_time - last.cpu_time + interrupt_ * (spent.samples - last.samples) +
                 kRecordCost * (spent.records - last.records)) /
      (to_seconds(spent.when - last.when) * std::max(cpus, 1U));
  if (cost <= kBudget && cost > 0.6 * kBudget) return std::nullopt;
  const double wanted = rate_ * std::min(0.8 * kBudget / std::max(cost, 1e-9), 2.0);
  const unsigned rate =
      std::clamp(unsigned(wanted) | 1, full_rate_ / kLowestFraction | 1, full_rate_ | 1);
  if (rate == rate_) return std::nullopt;
  return rate_ = rate;
}

}  // namespace lw
