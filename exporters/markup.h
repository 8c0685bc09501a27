#pragma once

#include <absl/strings/str_replace.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace lw::html {

struct Markup;
using Attributes = std::initializer_list<std::pair<const char*, std::string_view>>;

// HTML in which only tag() can make a tag: any string that becomes Markup is escaped.
struct Markup {
  Markup() = default;
  Markup(std::string_view text)
      : source_(absl::StrReplaceAll(
            {text.data(), text.size()},
            {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}})) {}
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}

  Markup& operator+=(const Markup& more) {
    source_ += more.source_;
    return *this;
  }
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  friend Markup tag(const char* name, Attributes attributes, const Markup& content);
  std::string source_;
};

inline Markup operator+(Markup first, const Markup& second) {
  first += second;
  return first;
}

// An attribute whose value is empty is left out.
inline Markup tag(const char* name, Attributes attributes, const Markup& content) {
  Markup made;
  made.source_.append("<").append(name);
  for (const auto& [key, value] : attributes) {
    if (value.empty()) continue;
    made.source_.append(" ").append(key).append("=\"").append(Markup(value).source_).append("\"");
  }
  made.source_.append(">").append(content.source_).append("</").append(name).append(">");
  return made;
}

inline Markup tag(const char* name, const Markup& content) {
  return tag(name, {}, content);
}

}  // namespace lw::html
