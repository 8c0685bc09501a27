#pragma once

#include <memory>

#include "sys/result.h"
#include "tui/picture.h"

struct screen;

namespace lw::tui {

// Standard input and output as a full screen, until it is destroyed.
class Terminal {
 public:
  static bool is_there();
  // Fails on a terminal that cannot place its cursor.
  static Result<Terminal> open();

  // As it is now.
  Size size();
  void draw(const Picture& picture);
  // It does not wait.
  std::optional<Key> next_key();
  [[nodiscard]] static bool has_hung_up();

 private:
  std::unique_ptr<screen, void (*)(screen*)> screen_{nullptr, nullptr};
  bool coloured_ = false;
};

}  // namespace lw::tui
