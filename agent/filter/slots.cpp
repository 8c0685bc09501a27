#include "filter/slots.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

namespace lw::filter {

uint32_t Slots::offer(const lw_sample& sample, const lw_task& task) const {
  if (!state_.loaded) return 0;
  std::array<__u64, LW_FACTS> facts{};
  lw_set_facts(facts.data(), &sample, &task);
  uint32_t kept = 0;
  for (uint32_t rest = state_.loaded; rest; rest &= rest - 1) {
    const int slot = std::countr_zero(rest);
    kept |= uint32_t(lw_run(&programs_[slot], facts.data())) << slot;
  }
  return kept;
}

void Slots::demand(bool strict, bool detailed) {
  std::atomic_ref(state_.strict).store(strict);
  std::atomic_ref(state_.detailed).store(detailed ? LW_DETAILED : 0);
}

Result<Loaded> Loaded::load(Slots& slots, const Compiled& compiled) {
  Loaded loaded(slots);
  loaded.symbol_cases_ = compiled.symbols.size() + 1;
  std::vector<uint64_t> bits;
  for (const lw_program& program : compiled.programs) {
    if (is_constant(program)) {
      bits.push_back(program.start == LW_KEEP ? kEverySample : 0);
      continue;
    }
    if (std::popcount(slots.state_.loaded) == LW_SLOTS) {
      return Error{.message = "there is no room for another filter",
                   .fix = "Close a view first",
                   .code = EBUSY};
    }
    while (slots.state_.loaded >> slots.next_ & 1) slots.next_ = (slots.next_ + 1) % LW_SLOTS;
    const unsigned slot = std::exchange(slots.next_, (slots.next_ + 1) % LW_SLOTS);
    slots.programs_[slot] = program;
    std::atomic_ref(slots.state_.loaded) |= 1U << slot;
    loaded.held_ |= bits.emplace_back(1U << slot);
  }
  for (const size_t program : compiled.cases) loaded.cases_.push_back(bits[program]);
  return loaded;
}

Loaded::Loaded(Loaded&& other) noexcept
    : slots_(other.slots_),
      held_(std::exchange(other.held_, 0)),
      symbol_cases_(other.symbol_cases_),
      cases_(std::move(other.cases_)) {}

Loaded::~Loaded() {
  std::atomic_ref(slots_.state_.loaded) &= ~held_;
}

void Loaded::rewrite(const Compiled& compiled) {
  for (size_t i = 0; i < cases_.size(); ++i) {
    if (!(cases_[i] & held_)) continue;
    slots_.programs_[std::countr_zero(cases_[i])] = compiled.programs[compiled.cases[i]];
  }
}

bool Loaded::is_decided() const {
  for (size_t i = 0; i < cases_.size(); ++i) {
    if (cases_[i] != cases_[i - i % symbol_cases_]) return false;
  }
  return true;
}

bool Loaded::keeps_without_slots() const {
  return std::ranges::contains(cases_, kEverySample);
}

bool Loaded::may_keep(uint32_t slots, size_t first_case) const {
  return std::ranges::any_of(std::span(cases_).subspan(first_case, symbol_cases_),
                             [&](uint64_t bit) { return (slots | kEverySample) & bit; });
}

bool Loaded::surely_keeps(uint32_t slots, size_t first_case) const {
  return std::ranges::all_of(std::span(cases_).subspan(first_case, symbol_cases_),
                             [&](uint64_t bit) { return (slots | kEverySample) & bit; });
}

}  // namespace lw::filter
