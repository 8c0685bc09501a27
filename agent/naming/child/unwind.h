#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "naming/child/binary.h"
#include "naming/child/expression.h"

namespace lw::naming {

// One call in progress on a copied stack.
class Activation : public Machine {
 public:
  Binary* binary = nullptr;
  // In the binary's terms: the return address, or for the innermost, that of the next instruction.
  uint64_t resume = 0;
  // The address at which to look up the function's state.
  uint64_t state_at = 0;

  std::optional<Value> in_register(Register which) override;
  std::optional<Value> in_memory(const Value& address) override;
  std::optional<Value> frame_address() override { return frame_address_; }

  // Innermost first, for as long as the copy and the unwind information last.
  static std::vector<Activation> unwind(const Request& request,
                                        const std::function<Binary*(FileId)>& binary_of);

 private:
  std::optional<Activation> caller();

  std::array<std::optional<uint64_t>, kRegisterCount> registers_;
  std::optional<Value> frame_address_;
  std::string_view stack_;
  uint64_t stack_start_ = 0;
};

}  // namespace lw::naming
