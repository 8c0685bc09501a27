#include "pmu/spec.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "sys/spelling.h"

namespace lw::pmu {
namespace {

constexpr size_t kNowhere = std::string::npos;
constexpr size_t kMaxWordBytes = 64;
constexpr const char* kExample =
    "Write a name from `linewatch list`, or PMU/term=value,.../ like cpu/mem-loads,ldlat=50/";

bool is_word(std::string_view text) {
  return !text.empty() && text.size() <= kMaxWordBytes && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  });
}

std::string trimmed(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

Error malformed(const std::string& text, const std::string& why) {
  return usage_error(fmt::format("cannot read the event '{}': {}", absl::CHexEscape(text), why),
                     kExample);
}

// Splits at the commas that stand outside of slashes and braces.
Result<std::vector<std::string>> split_events(const std::string& text) {
  std::vector<std::string> events(1);
  bool in_terms = false;
  bool in_group = false;
  for (const char c : text) {
    if (c == '/') in_terms = !in_terms;
    if (c == '{' || c == '}') {
      if (in_group == (c == '{')) return malformed(text, "its braces do not pair up");
      in_group = !in_group;
    }
    if (c == ',' && !in_terms && !in_group) {
      events.emplace_back();
    } else {
      events.back() += c;
    }
  }
  if (in_terms) return malformed(text, "a closing '/' is missing");
  if (in_group) return malformed(text, "a closing '}' is missing");
  return events;
}

// Any number of p is taken, and none matters: only one level of precision suits these events.
Result<> apply_modifiers(const std::string& modifiers, Spec& spec) {
  for (const char c : modifiers) {
    if (std::string_view(":ukp ").find(c) == kNowhere) {
      return malformed(spec.text, "the only modifiers are u, k and p");
    }
    spec.user |= c == 'u';
    spec.kernel |= c == 'k';
  }
  return {};
}

// With a `label`, the term name= goes there.
Result<Terms> parse_term_list(const std::string& text, std::string* label) {
  Terms terms;
  const std::vector<std::string> parts = absl::StrSplit(text, ',', absl::SkipWhitespace());
  for (const std::string& part : parts) {
    const size_t equals = part.find('=');
    Term term{.name = trimmed(part.substr(0, equals))};
    if (!is_word(term.name)) return malformed(text, "a term has no proper name");
    if (equals != kNowhere) {
      const std::string value = trimmed(part.substr(equals + 1));
      if (label && term.name == "name") {
        if (!is_word(value)) return malformed(text, "name= takes up to 64 of a-z, 0-9 and _-.");
        *label = value;
        continue;
      }
      if (const auto number = parse_number(value)) term.value = *number;
      if (!term.value) return malformed(text, term.name + " needs a number of at most 64 bits");
    }
    terms.push_back(std::move(term));
  }
  return terms;
}

Result<> parse_pmu_terms(const std::string& text, Spec& spec) {
  for (Term& term : LW_TRY(parse_term_list(text, &spec.label))) {
    if (term.name != "period" && term.name != "freq") {
      spec.terms.push_back(std::move(term));
    } else if (!term.value) {
      return malformed(spec.text, term.name + " needs a value");
    } else {
      (term.name == "period" ? spec.period : spec.frequency) = term.value;
    }
  }
  if (spec.period && spec.frequency) return malformed(spec.text, "it has both period and freq");
  return {};
}

Result<Spec> parse_event(const std::string& text) {
  Spec spec{.text = text};
  const size_t head_end = text.find_first_of("/:");
  const std::string head = trimmed(text.substr(0, head_end));
  if (!is_word(head)) return malformed(text, "it does not start with a name");

  size_t modifiers = std::min(head_end, text.size());
  if (head_end != kNowhere && text[head_end] == '/') {
    modifiers = text.rfind('/') + 1;
    if (std::ranges::count(text, '/') != 2) return malformed(text, "it needs exactly two '/'");
    spec.pmu = head;
    LW_TRY(parse_pmu_terms(text.substr(head_end + 1, modifiers - head_end - 2), spec));
  } else if (const auto code = parse_number(head.substr(1), 16); code && head[0] == 'r') {
    spec.terms = {{"config", *code}};
  } else {
    spec.name = head;
  }
  LW_TRY(apply_modifiers(text.substr(modifiers), spec));
  return spec;
}

}  // namespace

Result<Terms> parse_terms(const std::string& text) {
  return parse_term_list(text, nullptr);
}

std::string format_terms(const Terms& terms) {
  std::string text;
  for (const auto& [name, value] : terms) {
    text += (text.empty() ? "" : ",") + name;
    if (!value) continue;
    const bool is_code = name == "event" || name == "umask" || name.starts_with("config");
    text += is_code ? fmt::format("={:#x}", *value) : fmt::format("={}", *value);
  }
  return text;
}

Result<std::vector<Spec>> parse_specs(const std::string& argument) {
  if (argument.size() > kMaxSpecBytes) {
    return usage_error(fmt::format("the argument of -e is longer than {} bytes", kMaxSpecBytes));
  }
  std::vector<Spec> specs;
  for (const std::string& part : LW_TRY(split_events(absl::AsciiStrToLower(argument)))) {
    std::string members = trimmed(part);
    std::string modifiers;
    // A group only lends its modifiers: which events must be scheduled together is our job.
    if (members.starts_with('{')) {
      const size_t close = members.find('}');
      modifiers = members.substr(close + 1);
      members = members.substr(1, close - 1);
    }
    for (const std::string& member : LW_TRY(split_events(members))) {
      if (trimmed(member).empty()) continue;
      Spec spec = LW_TRY(parse_event(trimmed(member)));
      LW_TRY(apply_modifiers(modifiers, spec));
      specs.push_back(std::move(spec));
    }
  }
  if (specs.empty()) return usage_error("-e names no event", kExample);
  return specs;
}

}  // namespace lw::pmu
