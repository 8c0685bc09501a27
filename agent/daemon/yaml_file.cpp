#include "daemon/yaml_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "sys/files.h"
#include "sys/spelling.h"

namespace lw {
namespace {

constexpr size_t kMaxBytes = 1 << 20;
constexpr size_t kMaxItems = 1024;

std::string plain(std::string_view key) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(std::string(key)), {{"_", "-"}});
}

}  // namespace

Result<YamlFile> YamlFile::read(const std::string& path, const char* option) {
  Result<std::string> text = read_settings(path, kMaxBytes);
  if (!text) {
    return usage_error(text.error().message,
                       fmt::format("Give {} a YAML file of up to 1 MB", option));
  }
  YamlFile file;
  file.path_ = path;
  file.text_ = std::move(*text);
  try {
    const std::vector<YAML::Node> documents = YAML::LoadAll(file.text_);
    if (documents.size() > 1 && !documents[1].IsNull()) {
      return file.at(documents[1].Mark(), {"a second document starts here", "Remove the ---"});
    }
    file.root_ = std::make_shared<YAML::Node>(documents.empty() ? YAML::Node() : documents[0]);
  } catch (const YAML::Exception& error) {
    return file.at(error.mark, {"this is not YAML: " + error.msg,
                                "Indent with spaces, and put a value with symbols in quotes"});
  }
  return file;
}

std::string YamlFile::place_of(const YAML::Mark& mark) const {
  return fmt::format("{}:{}", path_, std::max(mark.line, 0) + 1);
}

Error YamlFile::at(const YAML::Mark& mark, Error error) const {
  return usage_error(place_of(mark) + ": " + error.message, std::move(error.fix));
}

Result<std::vector<YamlFile::Entry>> YamlFile::entries_of(
    const YAML::Node& map, std::span<const std::string_view> known) const {
  if ((!map.IsMap() && !map.IsNull()) || map.size() > kMaxItems) {
    return at(map.Mark(), {"expected keys and values", "Write each as `key: value`"});
  }
  std::vector<Entry> entries;
  for (const auto& pair : map) {
    std::string key = pair.first.Scalar();
    const YAML::Mark mark = pair.first.Mark();
    if (const auto meant = std::ranges::find(known, plain(key), plain); meant != known.end()) {
      key = *meant;
    } else if (!known.empty()) {
      const auto near = nearest_word(plain(key), known);
      return at(mark, {fmt::format("there is no key \"{}\"", key),
                       near ? fmt::format("Did you mean {}?", *near)
                            : fmt::format("The keys here are {}", fmt::join(known, ", "))});
    }
    if (std::ranges::contains(entries, key, &Entry::key)) {
      return at(mark, {fmt::format("\"{}\" is there twice", key), "Remove one of them"});
    }
    entries.push_back({key, mark, std::make_shared<YAML::Node>(pair.second)});
  }
  return entries;
}

Result<std::vector<std::string>> YamlFile::values_of(const Entry& entry, bool may_be_list) const {
  const YAML::Node& value = *entry.value;
  const bool is_list = may_be_list && value.IsSequence() && value.size() <= kMaxItems;
  std::vector<std::string> values;
  for (size_t i = 0; i < (is_list ? value.size() : 1); ++i) {
    const YAML::Node item = is_list ? value[i] : value;
    // YAML takes a leading ! for a tag, and would drop that part of a filter. `! a` even has the
    // tag of a quoted value.
    const bool negates = size_t(item.Mark().pos) < text_.size() && text_[item.Mark().pos] == '!';
    if (!item.IsScalar() || (item.Tag() != "?" && item.Tag() != "!") || negates) {
      return at(entry.mark, {fmt::format("{} takes {}", entry.key,
                                         may_be_list ? "a value or a list of values" : "one value"),
                             "Put it in quotes if it starts with !, &, *, [ or {"});
    }
    values.emplace_back(absl::StripAsciiWhitespace(item.Scalar()));
  }
  return values;
}

Result<bool> YamlFile::truth_of(const Entry& entry) const {
  const std::string value = LW_TRY(values_of(entry, false))[0];
  bool truth = false;
  if (YAML::convert<bool>::decode(YAML::Node(absl::AsciiStrToLower(value)), truth)) return truth;
  return at(entry.mark, {fmt::format("{} is true or false, not \"{}\"", entry.key, value)});
}

}  // namespace lw
