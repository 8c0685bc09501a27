#include "cli/config.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/options.h"
#include "daemon/yaml_file.h"

// A key is a flag's long name. Its value goes through the command line's own parser, so the two
// cannot differ.
namespace lw::cli {
namespace {

constexpr size_t kMaxViews = 8;
constexpr size_t kMaxNameBytes = 64;
constexpr std::array<std::string_view, 3> kViewKeys = {"name", "filter", "cgroup"};

using Values = std::vector<std::string>;

class Reader {
 public:
  Reader(const Arguments& given, const YamlFile& file)
      : given_(given), file_(file), words_(given.words) {}

  Result<AgentSettings> read() {
    const std::vector<Flag> flags = flags_of_serve();
    std::vector<std::string_view> known = {"views"};
    for (const Flag& flag : flags) known.push_back(flag.name);
    std::vector<Entry> entries = LW_TRY(file_.entries_of(file_.root(), known));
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
    return AgentSettings{LW_TRY(options_from(arguments)), arguments.listen, arguments.socket,
                         arguments.web_config};
  }

 private:
  using Entry = YamlFile::Entry;

  Result<> take_flag(const Flag& flag, const Entry& entry) {
    const Values values = keys_[entry.key] = LW_TRY(file_.values_of(entry, flag.repeats));
    if (std::ranges::contains(given_.flags, flag.name)) return {};
    const Error before = fault();
    for (const std::string& value : values) {
      const bool on = flag.takes_value || LW_TRY(file_.truth_of(entry));
      if (value.empty())
        return file_.at(entry.mark, {flag.name + " is empty", "Remove it, or give a value"});
      if (on) words_.push_back("--" + flag.name + (flag.takes_value ? "=" + value : ""));
    }
    // What was wrong before this key is the command line's fault, and is reported at the end.
    const Error error = fault();
    if (!error.message.empty() && error.message != before.message)
      return file_.at(entry.mark, error);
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
      return file_.at(entry.mark, {fmt::format("views is a list of at most {}", kMaxViews),
                                   "Start each with `- name:`"});
    }
    for (const YAML::Node& item : list) {
      NamedView view{.place = file_.place_of(item.Mark())};
      for (const Entry& part : LW_TRY(file_.entries_of(item, kViewKeys)))
        LW_TRY(take_part(part, view));
      if (view.name.empty() || view.name.size() > kMaxNameBytes ||
          std::ranges::contains(views_, view.name, &NamedView::name)) {
        return file_.at(
            item.Mark(),
            {fmt::format("a view needs a name of its own, of up to {} bytes", kMaxNameBytes)});
      }
      views_.push_back(std::move(view));
    }
    return {};
  }

  Result<> take_part(const Entry& part, NamedView& view) const {
    const Values values = LW_TRY(file_.values_of(part, part.key == "filter"));
    if (part.key == "name") view.name = values[0];
    if (part.key == "cgroup") view.cgroup = normal_cgroup_path(values[0]);
    if (part.key != "filter") return {};
    Result<filter::Expression> filter = filter_from(values);
    if (!filter) return file_.at(part.mark, filter.error());
    view.filter = std::move(*filter);
    view.place = file_.place_of(part.mark);
    return {};
  }

  const Arguments& given_;
  const YamlFile& file_;
  Values words_;
  std::vector<NamedView> views_;
  std::map<std::string, Values> keys_;
};

}  // namespace

Result<AgentSettings> settings_from(const Arguments& arguments) {
  if (!arguments.config) return Reader::settings_of(arguments);
  const YamlFile file = LW_TRY(YamlFile::read(*arguments.config, "--config"));
  return Reader(arguments, file).read();
}

}  // namespace lw::cli
