#pragma once

#include <optional>

#include "pipeline/governor.h"
#include "pipeline/options.h"
#include "sources/source.h"

namespace lw {

// How fast a source samples: at its own rate, which the agent's budget may lower, or faster while
// a view asks for that. The changing functions return the new rate, if there is one.
class Rate {
 public:
  // `hertz` is 0 with a fixed period.
  Rate(const Options& options, Source& source, unsigned hertz, unsigned on_demand);

  [[nodiscard]] unsigned hertz() const { return std::max(own_, raised_); }
  [[nodiscard]] unsigned on_demand() const { return on_demand_; }

  // 0 ends the raise.
  std::optional<unsigned> raise_to(unsigned wanted, const Governor::Spent& spent);
  std::optional<unsigned> review(const Governor::Spent& spent, unsigned cpus);

 private:
  const Roots& roots_;
  unsigned own_;
  unsigned on_demand_;
  unsigned highest_ = 0;  // to which it can be raised
  unsigned raised_ = 0;
  std::optional<Governor> governor_;
};

}  // namespace lw
