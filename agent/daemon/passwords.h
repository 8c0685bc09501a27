#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "sys/clock.h"

namespace lw {

// Checks HTTP's basic authentication against bcrypt hashes. For any thread.
class Passwords {
 public:
  enum class Outcome { right, wrong, too_many_tries };

  static bool is_hash(const std::string& text);

  // With no user, every request is right.
  explicit Passwords(std::map<std::string, std::string> hashes) : hashes_(std::move(hashes)) {}

  [[nodiscard]] bool has_users() const { return !hashes_.empty(); }
  // Takes the value of the Authorization header.
  Outcome check(const std::string& authorization);

 private:
  const std::map<std::string, std::string> hashes_;
  std::mutex mutex_;
  // A hash takes a tenth of a second by design. So a scraper pays once, and guessing is limited.
  std::set<std::string> accepted_;  // digests
  Budget hashing_{0.01, 2s};
  std::mutex turn_;  // to hash, and for `hashing_`
};

}  // namespace lw
