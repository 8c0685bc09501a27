#pragma once

#include <algorithm>
#include <chrono>

namespace lw {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;
using namespace std::chrono_literals;

inline double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

// Holds some work to a fraction of the time that passes, after a head start.
class Budget {
 public:
  Budget(double fraction, Duration head_start) : fraction_(fraction), head_start_(head_start) {}

  [[nodiscard]] bool allows(Time now) const { return now >= next(); }
  [[nodiscard]] Time next() const { return repaid_ - stretch(head_start_); }
  void spend(Time now, Duration cost) { repaid_ = std::max(repaid_, now) + stretch(cost); }

 private:
  [[nodiscard]] Duration stretch(Duration cost) const {
    return from_seconds(to_seconds(cost) / fraction_);
  }

  double fraction_;
  Duration head_start_;
  Time repaid_{};
};

// Says when a periodic job is due. The first time is at once.
class Every {
 public:
  explicit Every(Duration interval) : interval_(interval) {}

  bool due(Time now) {
    if (now < next_) return false;
    next_ = now + interval_;
    return true;
  }
  [[nodiscard]] Time next() const { return next_; }

 private:
  Duration interval_;
  Time next_{};
};

}  // namespace lw
