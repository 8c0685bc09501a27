#include "cli/config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <filesystem>

#include "cli/options.h"
#include "sys/spelling.h"

// A key is a flag's long name. Its value goes through the command line's own parser, so the two
// cannot differ.
namespace lw::cli {
namespace {

constexpr size_t kMaxBytes = 1 << 20;
constexpr size_t kMaxViews = 8;
constexpr size_t kMaxNameBytes = 64;
constexpr size_t kMaxItems = 1024;
constexpr std::array<std::string_view, 3> kViewKeys = {"name", "filter", "cgroup"};

using Words = std::vector<std::string>;

class Reader {
 public:
  Reader(const Arguments& given, std::string_view text)
      : given_(given), path_(*given.config), text_(text), words_(given.words) {}

  Result<AgentSettings> read(const YAML::Node& root) {
    const std::vector<Flag> flags = flags_of_serve();
    std::vector<std::string_view> known = {"views"};
    for (const Flag& flag : flags) known.push_back(flag.name);
    std::vector<Entry> entries = LW_TRY(entries_of(root, known));
    // These tell where the others' processes and cgroups are.
    std::ranges::stable_partition(entries, [](const Entry& e) { return e.key.ends_with("fs"); });
    for (const Entry& entry : entries) {
      const auto flag = std::ranges::find(flags, entry.key, &Flag::name);
      LW_TRY(flag == flags.end() ? take_views(entry) : take_flag(*flag, entry));
    }
    AgentSettings settings = LW_TRY(settings_of(LW_TRY(parse_arguments(words_))));
    settings.has_config = true;
    settings.views = std::move(views_);
    settings.keys = std::move(keys_);
    return settings;
  }

  static Result<AgentSettings> settings_of(const Arguments& arguments) {
    return AgentSettings{LW_TRY(options_from(arguments)), arguments.listen, arguments.socket};
  }

  [[nodiscard]] Error at(const YAML::Mark& mark, Error error) const {
    return usage_error(place_of(mark) + ": " + error.message, std::move(error.fix));
  }

 private:
  struct Entry {
    std::string key;
    YAML::Mark mark;
    std::shared_ptr<const YAML::Node> value;  // a Node's assignment would change the document
  };

  [[nodiscard]] std::string place_of(const YAML::Mark& mark) const {
    return fmt::format("{}:{}", path_, std::max(mark.line, 0) + 1);
  }

  [[nodiscard]] Result<std::vector<Entry>> entries_of(
      const YAML::Node& map, std::span<const std::string_view> known) const {
    if (!map.IsMap() && !map.IsNull()) {
      return at(map.Mark(), {"expected keys and values", "Write each as `key: value`"});
    }
    std::vector<Entry> entries;
    for (const auto& pair : map) {
      const std::string key =
          absl::StrReplaceAll(absl::AsciiStrToLower(pair.first.Scalar()), {{"_", "-"}});
      const YAML::Mark mark = pair.first.Mark();
      if (!std::ranges::count(known, key)) {
        const auto near = nearest_word(key, known);
        return at(mark, {fmt::format("there is no key \"{}\"", pair.first.Scalar()),
                         near ? fmt::format("Did you mean {}?", *near)
                              : fmt::format("The keys here are {}", fmt::join(known, ", "))});
      }
      if (std::ranges::count(entries, key, &Entry::key)) {
        return at(mark, {fmt::format("\"{}\" is there twice", key), "Remove one of them"});
      }
      entries.push_back({key, mark, std::make_shared<YAML::Node>(pair.second)});
    }
    return entries;
  }

  [[nodiscard]] Result<Words> values_of(const Entry& entry, bool may_be_list) const {
    const YAML::Node& value = *entry.value;
    const bool is_list = may_be_list && value.IsSequence() && value.size() <= kMaxItems;
    Words values;
    for (size_t i = 0; i < (is_list ? value.size() : 1); ++i) {
      const YAML::Node item = is_list ? value[i] : value;
      // YAML takes a leading ! for a tag, and would drop that part of a filter.
      if (!item.IsScalar() || (item.Tag() != "?" && item.Tag() != "!") || is_bare_negation(item)) {
        return at(entry.mark,
                  {fmt::format("{} takes {}", entry.key,
                               may_be_list ? "a value or a list of values" : "one value"),
                   "Put it in quotes if it starts with !, &, *, [ or {"});
      }
      values.emplace_back(absl::StripAsciiWhitespace(item.Scalar()));
    }
    return values;
  }

  // `! a` has the tag of a quoted value.
  [[nodiscard]] bool is_bare_negation(const YAML::Node& item) const {
    return size_t(item.Mark().pos) < text_.size() && text_[item.Mark().pos] == '!';
  }

  Result<> take_flag(const Flag& flag, const Entry& entry) {
    const Words values = keys_[entry.key] = LW_TRY(values_of(entry, flag.repeats));
    if (std::ranges::count(given_.flags, flag.name)) return {};
    const Error before = fault();
    for (const std::string& value : values) {
      bool on = true;
      if (!flag.takes_value &&
          !YAML::convert<bool>::decode(YAML::Node(absl::AsciiStrToLower(value)), on)) {
        return at(entry.mark, {fmt::format("{} is true or false, not \"{}\"", flag.name, value)});
      }
      if (value.empty())
        return at(entry.mark, {flag.name + " is empty", "Remove it, or give a value"});
      if (on) words_.push_back("--" + flag.name + (flag.takes_value ? "=" + value : ""));
    }
    // What was wrong before this key is the command line's fault, and is reported at the end.
    const Error error = fault();
    if (!error.message.empty() && error.message != before.message) return at(entry.mark, error);
    return {};
  }

  // What is wrong with the words so far; it has no message if nothing is.
  [[nodiscard]] Error fault() const {
    const Result<Arguments> arguments = parse_arguments(words_);
    const Result<Options> options = arguments ? options_from(*arguments) : arguments.error();
    return options ? Error{} : options.error();
  }

  Result<> take_views(const Entry& entry) {
    const YAML::Node& list = *entry.value;
    if (!(list.IsSequence() || list.IsNull()) || list.size() > kMaxViews) {
      return at(entry.mark, {fmt::format("views is a list of at most {}", kMaxViews),
                             "Start each with `- name:`"});
    }
    for (const YAML::Node& item : list) {
      NamedView view{.place = place_of(item.Mark())};
      for (const Entry& part : LW_TRY(entries_of(item, kViewKeys))) LW_TRY(take_part(part, view));
      if (view.name.empty() || view.name.size() > kMaxNameBytes ||
          std::ranges::count(views_, view.name, &NamedView::name)) {
        return at(item.Mark(), {fmt::format("a view needs a name of its own, of up to {} bytes",
                                            kMaxNameBytes)});
      }
      views_.push_back(std::move(view));
    }
    return {};
  }

  Result<> take_part(const Entry& part, NamedView& view) const {
    const Words values = LW_TRY(values_of(part, part.key == "filter"));
    if (part.key == "name") view.name = values[0];
    if (part.key == "cgroup") view.cgroup = normal_cgroup_path(values[0]);
    if (part.key != "filter") return {};
    Result<filter::Expression> filter = filter_from(values);
    if (!filter) return at(part.mark, filter.error());
    view.filter = std::move(*filter);
    view.place = place_of(part.mark);
    return {};
  }

  const Arguments& given_;
  std::string path_;
  std::string_view text_;
  Words words_;
  std::vector<NamedView> views_;
  std::map<std::string, Words> keys_;
};

}  // namespace

Result<AgentSettings> settings_from(const Arguments& arguments) {
  if (!arguments.config) return Reader::settings_of(arguments);
  const std::string& path = *arguments.config;
  // A pipe could be read only once, and might keep the agent waiting.
  std::error_code ignored;
  const bool is_odd =
      std::filesystem::exists(path, ignored) && !std::filesystem::is_regular_file(path, ignored);
  Result<std::string> text =
      is_odd ? Error{path + " is not a regular file"} : read_file(path, kMaxBytes);
  if (!text) return usage_error(text.error().message, "Give --config a YAML file of up to 1 MB");
  if (text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);

  Reader reader(arguments, *text);
  try {
    const std::vector<YAML::Node> documents = YAML::LoadAll(*text);
    if (documents.size() > 1 && !documents[1].IsNull()) {
      return reader.at(documents[1].Mark(), {"a second document starts here", "Remove the ---"});
    }
    return reader.read(documents.empty() ? YAML::Node() : documents[0]);
  } catch (const YAML::Exception& error) {
    return reader.at(error.mark, {"this is not YAML: " + error.msg,
                                  "Indent with spaces, and put a filter in quotes"});
  }
}

}  // namespace lw::cli
