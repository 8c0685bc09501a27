#include "daemon/protocol.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace lw {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Error, message, fix, code, usage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(View, show_all, sort, groupings)

namespace protocol {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Wish, filter, scope, pids, pid_namespace, cgroup,
                                                ops, source, insists, frequency, watchpoints,
                                                double_lines, half_life_seconds, since_seconds,
                                                report)

namespace {

std::string dump(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <typename T>
std::optional<T> parse(const std::string& text) {
  try {
    return nlohmann::json::parse(text).get<T>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

Error not_understood() {
  return {"a message on the control socket was not understood",
          "Use the same version of linewatch on both sides"};
}

}  // namespace

std::string encode(const Wish& wish) {
  return dump(wish);
}

Result<Wish> decode_wish(const std::string& text) {
  constexpr size_t kMaxGroupings = 8;
  constexpr double kDay = 86400;
  const auto is_time = [&](double seconds) { return seconds >= 0 && seconds <= kDay; };
  std::optional<Wish> wish = parse<Wish>(text);
  if (!wish || !std::ranges::contains(kSortKeys, wish->report.sort) ||
      !is_time(wish->half_life_seconds) || !is_time(wish->since_seconds) ||
      wish->report.groupings.size() > kMaxGroupings) {
    return not_understood();
  }
  return std::move(*wish);
}

std::string encode(const Error& error) {
  return dump(error);
}

Error decode_error(const std::string& text) {
  return parse<Error>(text).value_or(not_understood());
}

}  // namespace protocol
}  // namespace lw
