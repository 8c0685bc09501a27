#include "sys/result.h"

#include <system_error>

namespace lw {

std::string Error::text() const {
  return fix.empty() ? message : message + ". " + fix;
}

Error system_error(const std::string& what, int code) {
  return {.message = what + ": " + std::generic_category().message(code), .code = code};
}

Error usage_error(std::string message, std::string fix) {
  return {.message = std::move(message), .fix = std::move(fix), .usage = true};
}

}  // namespace lw
