#pragma once

#include <string>

#include "snapshot/snapshot.h"
#include "tui/pages.h"
#include "tui/picture.h"

namespace lw::tui {

// What the user has asked for that the screen cannot do by itself.
struct Request {
  enum Kind : uint8_t { none, quit, filter, save };
  Kind kind = none;
  std::string text;  // the filter, or the file's name
};

// The state of `top`'s live view. It does no input or output.
class Screen {
 public:
  // `origin` says where the samples come from.
  explicit Screen(std::string origin) : origin_(std::move(origin)) {}

  void show(const snapshot::Snapshot& snapshot);
  // The snapshot that is on the screen.
  [[nodiscard]] const snapshot::Snapshot& shown() const { return run_; }
  [[nodiscard]] bool is_paused() const { return paused_; }

  Request press(Key key);
  // How the last request went. After a failure its prompt comes back, to be corrected.
  void answer(const std::string& message, bool failed);

  Picture draw(Size size);

 private:
  Request type(Key key);
  Request command(char letter);
  void move(Key::Kind kind);
  void turn_to(size_t tab);
  [[nodiscard]] bool lists_findings() const { return tab_ == 0 && !detail_; }
  [[nodiscard]] Lines body(size_t columns) const;
  [[nodiscard]] std::vector<Row> head() const;
  [[nodiscard]] std::vector<Row> foot(size_t columns) const;

  std::string origin_;
  snapshot::Snapshot run_;
  bool paused_ = false;

  size_t tab_ = 0;
  size_t chosen_ = 0;    // among the findings
  bool detail_ = false;  // of the chosen one
  size_t top_ = 0;       // the first line of the body that is in sight, below its heading
  size_t page_ = 1;      // how many are

  Request prompt_;  // what is being typed
  Request asked_;
  std::string message_;
};

}  // namespace lw::tui
