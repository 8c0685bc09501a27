#include "daemon/passwords.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <crypt.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <memory>

#include "sys/usage.h"

namespace lw {
namespace {

constexpr size_t kHashBytes = 60;
// bcrypt ignores what follows a password's 72nd byte, so more than one may be right.
constexpr size_t kMaxAccepted = 1024;

std::string digest_of(const std::string& text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  ::SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
           reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

bool fits(const std::string& password, const std::string& hash) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* made = ::crypt_rn(password.c_str(), hash.c_str(), scratch.get(), sizeof(crypt_data));
  return made && ::CRYPTO_memcmp(made, hash.data(), kHashBytes) == 0;
}

}  // namespace

bool Passwords::is_hash(const std::string& text) {
  return text.size() == kHashBytes && text.starts_with("$2") &&
         ::crypt_checksalt(text.c_str()) != CRYPT_SALT_INVALID;
}

Passwords::Outcome Passwords::check(const std::string& authorization) {
  if (hashes_.empty()) return Outcome::right;
  std::string pair;
  if (!absl::StartsWithIgnoreCase(authorization, "Basic ") ||
      !absl::Base64Unescape(authorization.substr(6), &pair) || !absl::StrContains(pair, ':') ||
      absl::StrContains(pair, '\0')) {
    return Outcome::wrong;
  }
  const std::string digest = digest_of(pair);
  if (const std::scoped_lock lock(mutex_); accepted_.contains(digest)) return Outcome::right;

  const std::scoped_lock turn(turn_);
  if (!hashing_.allows(Clock::now())) return Outcome::too_many_tries;
  const size_t colon = pair.find(':');
  const auto user = hashes_.find(pair.substr(0, colon));
  const Duration before = thread_cpu_time();
  // A stranger takes as long as a user, so that names cannot be told by the time.
  const bool right =
      fits(pair.substr(colon + 1), (user == hashes_.end() ? hashes_.begin() : user)->second) &&
      user != hashes_.end();
  if (!right) {
    hashing_.spend(Clock::now(), thread_cpu_time() - before);
    return Outcome::wrong;
  }
  const std::scoped_lock lock(mutex_);
  if (accepted_.size() == kMaxAccepted) accepted_.clear();
  accepted_.insert(digest);
  return Outcome::right;
}

}  // namespace lw
