#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <CLI/Validators.hpp>
#include <algorithm>

#include "snapshot/view.h"

// Each checks one word of the command line, and may put it in its plain form.
namespace lw::cli {

// CLI11 alone would read 010 as eight, take nan for a number in range, and print limits as floats.
inline CLI::Validator whole_number(uint64_t least, uint64_t most) {
  const auto check = [=](std::string& text) -> std::string {
    uint64_t value = 0;
    if (!absl::SimpleAtoi(text, &value) || value < least || value > most) {
      return fmt::format("\"{}\" is not a whole number from {} to {}", text, least, most);
    }
    text = std::to_string(value);
    return {};
  };
  return {check, ""};
}

inline CLI::Validator amount_of(const char* unit, double most) {
  const auto check = [=](std::string& text) -> std::string {
    double value = 0;
    if (absl::SimpleAtod(text, &value) && value > 0 && value <= most) return {};
    return fmt::format("\"{}\" is not a number of {} above 0 and at most {}", text, unit, most);
  };
  return {check, ""};
}

inline CLI::Validator one_of(const std::vector<std::string>& words) {
  const auto check = [=](std::string& text) -> std::string {
    const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
    if (std::ranges::find(words, word) == words.end()) {
      return fmt::format("\"{}\" is not one of {}", text, fmt::join(words, ", "));
    }
    text = word;
    return {};
  };
  return {check, ""};
}

// "90", "90s" or "15m", as seconds.
inline CLI::Validator time_up_to(unsigned most_minutes) {
  const auto check = [=](std::string& text) -> std::string {
    const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
    absl::string_view number = lower;
    const bool minutes = absl::ConsumeSuffix(&number, "m") || absl::ConsumeSuffix(&number, "min");
    if (!minutes) absl::ConsumeSuffix(&number, "s");
    double value = 0;
    const bool parsed = absl::SimpleAtod(number, &value);
    value *= minutes ? 60 : 1;
    if (!parsed || !(value > 0 && value <= most_minutes * 60)) {
      return fmt::format("\"{}\" is not a time such as 90s or 5m, of at most {}m", text,
                         most_minutes);
    }
    text = std::to_string(value);
    return {};
  };
  return {check, ""};
}

inline CLI::Validator pod_name() {
  const auto check = [](std::string& text) -> std::string {
    text = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
    if (std::ranges::count(text, '/') == 1 && text.front() != '/' && text.back() != '/') return {};
    return fmt::format("\"{}\" is not NAMESPACE/NAME, such as default/web-0", text);
  };
  return {check, ""};
}

inline CLI::Validator sort_key() {
  const auto check = [](std::string& text) -> std::string {
    // As `perf mem report` spells them.
    constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
        {"comm", "process"},    {"cgroup", "workload"}, {"sym", "function"},
        {"symbol", "function"}, {"dso", "module"},      {"mem", "level"}};
    const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
    for (const auto& [alias, key] : kAliases) {
      if (word == alias) text = key;
    }
    std::vector<std::string> keys(kSortKeys.begin(), kSortKeys.end());
    keys.insert(keys.end(), kGroupKeys.begin(), kGroupKeys.end());
    return one_of(keys)(text);
  };
  return {check, ""};
}

}  // namespace lw::cli
