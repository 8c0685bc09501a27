#include "pipeline/rate.h"

#include <climits>

#include "sys/usage.h"

namespace lw {

Rate::Rate(const Options& options, Source& source, unsigned hertz, unsigned on_demand)
    : roots_(options.roots), own_(hertz), on_demand_(on_demand) {
  // The copies that tasks have inherited of an event cannot be changed.
  if (!options.always_on || !hertz || source.event_set().follows_tasks()) return;
  highest_ = source.is_timer() ? kFastestTimer : UINT_MAX;
  if (options.request.frequency) return;
  governor_.emplace(hertz, source.is_timer() ? 40us : 4us,
                    Governor::Spent{Clock::now(), thread_cpu_time()});
}

std::optional<unsigned> Rate::raise_to(unsigned wanted, const Governor::Spent& spent) {
  const unsigned before = hertz();
  if (raised_ && governor_) governor_->skip_to(spent);
  raised_ = std::min(wanted, highest_);
  if (raised_) raised_ = std::min<uint64_t>(raised_, sample_rate_limit(roots_).value_or(raised_));
  return hertz() == before ? std::nullopt : std::optional(hertz());
}

std::optional<unsigned> Rate::review(const Governor::Spent& spent, unsigned cpus) {
  // What a view costs is its user's choice, and is not held against the agent.
  if (!governor_ || raised_) return std::nullopt;
  const std::optional<unsigned> rate = governor_->review(spent, cpus);
  own_ = rate.value_or(own_);
  return rate;
}

}  // namespace lw
