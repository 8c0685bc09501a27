#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "exporters/json.h"
#include "exporters/schema.h"
#include "exporters/untrusted.h"

namespace lw {
namespace {

using Json = nlohmann::json;
using schema::Presence;

// A report nests 7 deep, and reaches kMaxJsonBytes before the other two.
constexpr unsigned kMaxDepth = 32;
constexpr size_t kMaxValues = 4'000'000;
constexpr size_t kMaxObjects = 1'000'000;
constexpr const char* kFix = "Give a file that linewatch wrote with --format json";

// Checks the syntax and the limits before any memory is spent on the values.
class Checker final : public nlohmann::json_sax<Json> {
 public:
  explicit Checker(size_t size) : size_(size) {}
  std::string problem;

  bool null() override { return value(); }
  bool boolean(bool /*value*/) override { return value(); }
  bool number_integer(int64_t /*value*/) override { return value(); }
  bool number_unsigned(uint64_t /*value*/) override { return value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return value(); }
  bool string(std::string& /*value*/) override { return value(); }
  bool binary(Json::binary_t& /*value*/) override { return value(); }
  bool key(std::string& /*name*/) override { return true; }
  bool start_object(size_t /*size*/) override {
    return within(++objects_, kMaxObjects, "objects") && start_array(0);
  }
  bool start_array(size_t /*size*/) override {
    return within(++depth_, kMaxDepth, "levels of nesting") && value();
  }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    --depth_;
    return true;
  }
  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view what = error.what();  // "[json.exception.ID] text"
    problem = position > size_ && depth_ > 0
                  ? "the JSON ends early, so the file was cut short"
                  : "this is not JSON: " + harmless(what.substr(what.find(' ') + 1), 200);
    return false;
  }

 private:
  bool value() { return within(++values_, kMaxValues, "values"); }
  bool within(size_t count, size_t limit, std::string_view what) {
    if (count > limit) problem = fmt::format("the JSON has more than {} {}", limit, what);
    return count <= limit;
  }

  size_t size_;
  size_t depth_ = 0;
  size_t values_ = 0;
  size_t objects_ = 0;
};

// Keeps the first problem, and reads nothing after it.
struct Reader {
  const Json* object;
  uint64_t measured = 0;
  std::string path;
  std::string problem;

  template <typename T>
  bool key(std::string_view name, T& value, Presence presence = {}) {
    return member(name, presence, [&](const Json& json) { read(json, value); });
  }
  template <typename Body>
  void group(std::string_view name, Body body, Presence presence = {}) {
    member(name, presence, [&](const Json& json) { enter(json, [&] { body(*this); }); });
  }
  void counters(Counts& counts, uint64_t& mask) {
    for (size_t i = 0; i < counts.size(); ++i) {
      if (key(kCounters[i].name, counts[i])) mask |= 1ULL << i;
    }
  }
  static bool wants(bool /*known*/) { return true; }

  bool member(std::string_view name, Presence presence,
              const std::function<void(const Json&)>& body) {
    const auto found = object->find(name);
    const bool present = found != object->end() && !found->is_null();
    if (!present && presence != Presence::required) return false;
    step(fmt::format(".{}", name), [&] { present ? body(*found) : fail("is missing"); });
    return present;
  }
  void step(std::string_view part, const std::function<void()>& body) {
    if (!problem.empty()) return;
    path += part;
    body();
    path.resize(path.size() - part.size());
  }
  void enter(const Json& json, const std::function<void()>& body) {
    if (!expect(json.is_object(), json, "an object")) return;
    const Json* outer = std::exchange(object, &json);
    body();
    object = outer;
  }
  void each(const Json& json, const std::function<void(const Json&)>& body) {
    if (!expect(json.is_array(), json, "a list")) return;
    for (size_t i = 0; i < json.size() && problem.empty(); ++i) {
      step(fmt::format("[{}]", i), [&] { body(json[i]); });
    }
  }
  void fail(std::string_view what) {
    if (problem.empty()) problem = fmt::format("{} {}", harmless(path, 200), what);
  }
  bool expect(bool holds, const Json& json, std::string_view wanted) {
    if (holds) return true;
    const std::string found = json.is_array()    ? "a list"
                              : json.is_object() ? "an object"
                                                 : harmless(json.dump(), 60);
    fail(fmt::format("must be {}, not {}", wanted, found));
    return false;
  }

  // Tools that rewrite JSON may spell 8 as 8.0, and a large number with an exponent.
  template <std::integral T>
  void read_integer(const Json& json, T& value, T min, T max) {
    long double number = NAN;  // holds every 64-bit integer
    if (json.is_number()) number = json.get<long double>();
    if (number >= min && number <= max && number == std::floor(number)) {
      value = static_cast<T>(number);
    } else {
      expect(false, json, fmt::format("a whole number from {} to {}", min, max));
    }
  }
  void read(const Json& json, schema::Bounded& bounded) {
    read_integer(json, bounded.value, bounded.min, bounded.max);
  }
  void read(const Json& json, bool& value) {
    if (expect(json.is_boolean(), json, "true or false")) value = json.get<bool>();
  }
  void read(const Json& json, double& value) {
    if (expect(json.is_number() && json >= 0, json, "a number of 0 or more")) json.get_to(value);
  }
  void read(const Json& json, schema::Fraction& fraction) {
    if (expect(json.is_number() && json >= 0 && json <= 1, json, "a number from 0 to 1")) {
      json.get_to(fraction.value);
    }
  }
  void read(const Json& json, std::string& value) {
    if (expect(json.is_string(), json, "a string")) json.get_to(value);
  }
  void read(const Json& json, schema::Address& address) {
    const std::string text = json.is_string() ? json.get<std::string>() : "";
    const char* end = text.data() + text.size();
    const auto parsed = (text.starts_with("0x") || text.starts_with("0X"))
                            ? std::from_chars(text.data() + 2, end, address.value, 16)
                            : std::from_chars_result{};
    expect(parsed.ptr == end && parsed.ec == std::errc(), json, "an address such as \"0x7fc0\"");
  }
  void read(const Json& json, std::array<uint64_t, LW_BUCKETS>& buckets) {
    std::vector<uint64_t> list;
    read(json, list);
    if (list.size() != buckets.size()) return fail(fmt::format("must hold {} counts", LW_BUCKETS));
    std::ranges::copy(list, buckets.begin());
  }
  void read(const Json& json, std::map<int, std::string>& threads) {
    std::vector<schema::Thread> list;
    read(json, list);
    for (schema::Thread& thread : list) threads[thread.tid] = std::move(thread.name);
  }
  void read(const Json& json, std::map<std::string, uint64_t>& reasons) {
    enter(json, [&] {
      for (const auto& item : json.items()) key(item.key(), reasons[item.key()]);
    });
  }
  template <typename T>
  void read(const Json& json, std::map<lw_level, T>& levels) {
    enter(json, [&] {
      for (size_t i = 0; i < kLevelNames.size(); ++i) {
        if (T value; key(kLevelNames[i], value)) levels[static_cast<lw_level>(i)] = value;
      }
    });
  }
  template <typename T>
  void read(const Json& json, std::optional<T>& value) {
    read(json, value.emplace());
  }
  template <typename T>
  void read(const Json& json, std::vector<T>& values) {
    each(json, [&](const Json& item) { read(item, values.emplace_back()); });
  }
  size_t read_name(const Json& json, schema::Spellings names) {
    const size_t first = names.front().empty() ? 1 : 0;
    for (size_t i = first; i < names.size(); ++i) {
      if (json.is_string() && json.get_ref<const std::string&>() == names[i]) return i;
    }
    expect(false, json, fmt::format("one of {}", fmt::join(names.subspan(first), ", ")));
    return first;
  }
  template <typename T>
  void read(const Json& json, T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(read_name(json, schema::spellings(value)));
    } else if constexpr (std::is_integral_v<T>) {
      read_integer(json, value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    } else {
      enter(json, [&] { schema::describe(*this, value); });
    }
  }
};

Result<> check_text(std::string_view text) {
  if (text.size() > kMaxJsonBytes) {
    return Error{fmt::format("a report may have at most {} MB", kMaxJsonBytes >> 20), kFix};
  }
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    return Error{"the report is empty", kFix};
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return Error{"the report was saved as UTF-16", "Save it as UTF-8: iconv -f UTF-16 -t UTF-8"};
  }
  Checker checker(text.size());
  if (!Json::sax_parse(text, &checker)) return Error{checker.problem, kFix};
  return {};
}

}  // namespace

Result<snapshot::Snapshot> parse_json(std::string_view text) {
  LW_TRY(check_text(text));
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.contains("schema")) return Error{"this JSON has no \"schema\", so is no report", kFix};

  Reader reader{&json};
  unsigned version = 0;
  schema::spelled(reader, "schema", schema::Bounded{version, 1, UINT32_MAX}, Presence::required);
  if (version > schema::kVersion) {
    return Error{fmt::format("the report has schema {}, and this linewatch reads up to {}", version,
                             schema::kVersion),
                 "Open it with a newer linewatch"};
  }
  snapshot::Snapshot report;
  schema::describe(reader, report);
  if (!(report.measured & LW_BIT(SAMPLES))) {
    reader.step(".totals.samples", [&] { reader.fail("is missing"); });
  }
  if (!reader.problem.empty()) return Error{reader.problem, kFix};

  for (const snapshot::Finding& finding : report.findings) {
    for (const snapshot::Access& access : finding.accesses) {
      if (access.offset >= report.line_size) report.line_size = 128;
    }
  }
  return report;
}

}  // namespace lw
