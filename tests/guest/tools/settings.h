#pragma once

#include <err.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <string>

// A command line of NAME=NUMBER words. An unknown name ends the program.
using Settings = std::map<std::string, uint64_t>;

inline Settings parse_settings(Settings defaults, char** words) {
  for (; *words != nullptr; ++words) {
    const char* equals = std::strchr(*words, '=');
    const auto setting = defaults.find(std::string(*words, std::strcspn(*words, "=")));
    if (equals == nullptr || setting == defaults.end()) errx(2, "unknown setting: %s", *words);
    setting->second = std::stoull(equals + 1, nullptr, 0);
  }
  return defaults;
}
