#include "pmu/aliases.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <regex.h>

#include <charconv>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "sys/spelling.h"

namespace lw::pmu {
namespace {

using Json = nlohmann::json;
using Words = std::pair<std::string_view, std::string_view>;
using Entry = std::map<std::string, std::string>;  // with its keys in lower case

constexpr size_t kMaxUnitBytes = 64;
constexpr size_t kMaxExpressionBytes = 256;

// Where a file's unit is not the name of its PMUs.
constexpr Words kUnits[] = {{"dfpmc", "amd_df"}, {"umcpmc", "amd_umc"}, {"l3pmc", "amd_l3"},
                            {"cbo", "cbox"},     {"sbo", "sbox"},       {"qpi ll", "qpi"},
                            {"upi ll", "upi"},   {"imph-u", "arb"}};
// A file's keys, and their terms.
constexpr Words kTerms[] = {{"eventcode", "event"},
                            {"configcode", "config"},
                            {"eventidcode", "eventid"},
                            {"umask", "umask"},
                            {"countermask", "cmask"},
                            {"edgedetect", "edge"},
                            {"invert", "inv"},
                            {"portmask", "ch_mask"},
                            {"fcmask", "fc_mask"},
                            {"nodetype", "type"},
                            {"rdwrmask", "rdwrmask"},
                            {"enallcores", "enallcores"},
                            {"enallslices", "enallslices"},
                            {"sliceid", "sliceid"},
                            {"threadmask", "threadmask"}};

Entry entry_of(const Json& object) {
  Entry entry;
  for (const auto& [key, value] : object.items()) {
    if (value.is_structured() || value.is_null()) continue;
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    entry[absl::AsciiStrToLower(key)] = std::string(absl::StripAsciiWhitespace(text));
  }
  return entry;
}

Result<uint64_t> number_at(Entry& entry, std::string_view key) {
  // Of several codes, the first will do.
  const std::string& all = entry[std::string(key)];
  if (all.empty()) return 0;
  const std::string first = absl::AsciiStrToLower(all.substr(0, all.find(',')));
  if (const auto number = parse_number(std::string(absl::StripAsciiWhitespace(first)))) {
    return *number;
  }
  return Error{fmt::format("its {} \"{:.40}\" is not a number", key, all)};
}

Result<Terms> terms_of(Entry& entry) {
  Terms terms;
  for (const auto& [key, term] : kTerms) {
    uint64_t value = LW_TRY(number_at(entry, key));
    if (term == "event") value |= LW_TRY(number_at(entry, "extsel")) << 8;
    if (term == "umask") value |= LW_TRY(number_at(entry, "umaskext")) << 8;
    if (value) terms.push_back({std::string(term), value});
  }
  const std::string filter = absl::AsciiStrToLower(entry["filter"]);
  if (filter.find('=') == std::string::npos) return terms;
  for (Term& term : LW_TRY(parse_terms(filter))) terms.push_back(std::move(term));
  return terms;
}

Result<Alias> alias_of(Entry entry) {
  Alias alias{.name = absl::AsciiStrToLower(entry["eventname"]),
              .unit = absl::AsciiStrToLower(entry["unit"]),
              .terms = LW_TRY(terms_of(entry)),
              .compatible = entry["compat"],
              .meaning = entry["briefdescription"]};
  for (const auto& [unit, pmus] : kUnits) {
    if (alias.unit == unit) alias.unit = pmus;
  }
  // A bounded repeat could take any memory, and a back reference any time.
  if (alias.compatible.size() > kMaxExpressionBytes ||
      alias.compatible.find_first_of("{\\") != std::string::npos) {
    return Error{"its Compat is too long, or has { or \\"};
  }
  if (const std::string& text = entry["scaleunit"]; !text.empty()) {
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), alias.scale);
    if (error != std::errc() || !std::isfinite(alias.scale) || alias.scale <= 0) {
      return Error{"its ScaleUnit is not a number and a unit, like 64Bytes"};
    }
    alias.scale_unit = std::string(absl::StripAsciiWhitespace(rest));
  }
  return alias;
}

}  // namespace

bool matches_whole(const std::string& expression, const std::string& text) {
  regex_t compiled;
  if (::regcomp(&compiled, ("^(" + expression + ")$").c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    return false;
  }
  const bool matches = ::regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  ::regfree(&compiled);
  return matches;
}

bool is_instance(const std::string& unit, const std::string& pmu) {
  const std::string tokens(absl::StripPrefix(unit, "uncore_"));
  const std::string name(absl::StripPrefix(pmu, "uncore_"));
  if (unit.size() > kMaxUnitBytes || !name.starts_with(tokens.substr(0, tokens.find(','))) ||
      tokens.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_,") != std::string::npos) {
    return false;
  }
  // An instance has a number, two of them, or an address.
  return matches_whole(
      absl::StrReplaceAll(tokens, {{",", "[0-9]*_?"}}) + "(_?([0-9]+(_[0-9]+)?|[0-9a-f]{3,}))?",
      name);
}

Result<std::vector<Alias>> parse_aliases(const std::string& text, const std::string& path) {
  constexpr const char* kFix = "Give a list of events, as in perf's pmu-events files";
  Json root;
  try {
    root = Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    return usage_error(
        fmt::format("{} is not JSON: {:.200}", path, what.substr(what.find(' ') + 1)), kFix);
  }
  // Intel's own files have a header too.
  const Json& events = root.contains("Events") ? root["Events"] : root;
  std::vector<Alias> aliases;
  for (const Json& object : events) {
    Entry entry = object.is_object() ? entry_of(object) : Entry{};
    // The rest are metrics, and events of the cores.
    if (entry["eventname"].empty() || entry["unit"].empty()) continue;
    Result<Alias> alias = alias_of(entry);
    if (!alias) {
      return usage_error(
          fmt::format("{}: {:.80}: {}", path, entry["eventname"], alias.error().message));
    }
    aliases.push_back(std::move(*alias));
  }
  if (aliases.empty())
    return usage_error(path + " has no event with an EventName and a Unit", kFix);
  return aliases;
}

}  // namespace lw::pmu
