#pragma once

#include <cerrno>
#include <expected>
#include <string>
#include <utility>

namespace lw {

// What went wrong and what the user can do about it.
struct Error {
  std::string message;
  std::string fix;
  int code = 0;        // errno, where one caused this
  bool usage = false;  // the command line is at fault: exit status 2

  // The cause and the fix as one line.
  [[nodiscard]] std::string text() const;
};

// "`what`: <the text of `code`>".
Error system_error(const std::string& what, int code = errno);
Error usage_error(std::string message, std::string fix = {});

// A value or an Error. This is the project's one error style; our code throws nothing.
template <typename T = void>
class [[nodiscard]] Result : public std::expected<T, Error> {
 public:
  using std::expected<T, Error>::expected;
  Result(Error error) : std::expected<T, Error>(std::unexpect, std::move(error)) {}
};

namespace detail {
template <typename T>
T take(Result<T>& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}
}  // namespace detail

}  // namespace lw

// The value of a Result, or else returns its Error from the calling function.
#define LW_TRY(...)                                      \
  ({                                                     \
    auto lw_result = (__VA_ARGS__);                      \
    if (!lw_result) return std::move(lw_result.error()); \
    ::lw::detail::take(lw_result);                       \
  })
