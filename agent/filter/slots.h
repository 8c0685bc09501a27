#pragma once

#include <span>
#include <vector>

#include "filter/compile.h"

namespace lw::filter {

// The filters that every sample meets. For hardware samples the kernel runs them from this same
// memory, at any moment; other samples meet them in `offer`.
class Slots {
 public:
  // `programs` has LW_SLOTS of them.
  Slots(lw_slots& state, std::span<lw_program> programs) : state_(state), programs_(programs) {}

  // The bits of the slots that keep a sample.
  [[nodiscard]] uint32_t offer(const lw_sample& sample, const lw_task& task) const;

  // Tells the kernel whether it may drop what no slot keeps, and whether to mark LW_DETAILED.
  void demand(bool strict, bool detailed);

 private:
  friend class Loaded;

  lw_slots& state_;
  std::span<lw_program> programs_;
  unsigned next_ = 0;  // slots are used in turn, since samples with a freed one's bit may linger
};

// A filter in its slots, which it frees at its end. One that keeps everything takes none.
class Loaded {
 public:
  static Result<Loaded> load(Slots& slots, const Compiled& compiled);
  Loaded(Loaded&& other) noexcept;
  Loaded& operator=(Loaded&&) = delete;
  ~Loaded();

  // For the same filter, compiled again because its cgroups may have new ids.
  void rewrite(const Compiled& compiled);

  // These take the slots that kept a sample. A case is as in Compiled.
  [[nodiscard]] bool keeps(uint32_t slots, size_t which_case) const {
    return (slots | kEverySample) & cases_[which_case];
  }
  // In one workload, whatever symbol a sample is in.
  [[nodiscard]] bool may_keep(uint32_t slots, size_t first_case = 0) const;
  [[nodiscard]] bool surely_keeps(uint32_t slots, size_t first_case = 0) const;
  // Whether some sample is kept that no slot keeps.
  [[nodiscard]] bool keeps_without_slots() const;
  // Whether a sample's symbol never matters.
  [[nodiscard]] bool is_decided() const;

 private:
  static constexpr uint64_t kEverySample = uint64_t{1} << 32;

  explicit Loaded(Slots& slots) : slots_(slots) {}

  Slots& slots_;
  uint32_t held_ = 0;
  size_t symbol_cases_ = 1;
  std::vector<uint64_t> cases_;  // a slot's bit, kEverySample, or 0
};

}  // namespace lw::filter
