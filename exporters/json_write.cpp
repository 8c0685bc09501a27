#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "exporters/json.h"
#include "exporters/schema.h"
#include "exporters/untrusted.h"

namespace lw {
namespace {

using OrderedJson = nlohmann::ordered_json;
using schema::Presence;

struct Writer {
  uint64_t measured = 0;
  OrderedJson object = OrderedJson::object();

  template <typename T>
  void key(std::string_view name, T& value, Presence presence = {}) {
    OrderedJson json = write(value);
    if (json.is_null() || (presence == Presence::nonzero && (json == 0 || json.empty()))) return;
    if constexpr (std::is_same_v<T, std::string>) {
      if (value.empty()) return;
    }
    object[std::string(name)] = std::move(json);
  }
  template <typename Body>
  void group(std::string_view name, Body body, Presence /*presence*/ = {}) {
    Writer inner{measured};
    body(inner);
    object[std::string(name)] = std::move(inner.object);
  }
  void counters(Counts& counts, uint64_t mask) {
    for (size_t i = 0; i < counts.size(); ++i) {
      if (mask >> i & 1) key(kCounters[i].name, counts[i]);
    }
  }
  static bool wants(bool known) { return known; }

  static OrderedJson write(schema::Address& address) { return fmt::format("{:#x}", address.value); }
  static OrderedJson write(schema::Fraction& fraction) { return fraction.value; }
  static OrderedJson write(schema::Bounded& bounded) { return bounded.value; }
  OrderedJson write(std::map<int, std::string>& threads) {
    std::vector<schema::Thread> list;
    list.reserve(threads.size());
    for (const auto& [tid, name] : threads) list.push_back({tid, name});
    return write(list);
  }
  template <typename T>
  OrderedJson write(std::map<lw_level, T>& levels) {
    Writer inner{measured};
    for (auto& [level, value] : levels) inner.key(schema::name_of(level), value);
    return std::move(inner.object);
  }
  template <typename T>
  OrderedJson write(std::optional<T>& value) {
    return value ? write(*value) : OrderedJson();
  }
  template <typename T>
  OrderedJson write(std::vector<T>& values) {
    OrderedJson list = OrderedJson::array();
    for (T& value : values) list.push_back(write(value));
    return list;
  }
  template <typename T>
  OrderedJson write(T& value) {
    if constexpr (schema::Record<T, Writer>) {
      Writer inner{measured};
      schema::describe(inner, value);
      return std::move(inner.object);
    } else if constexpr (std::is_enum_v<T>) {
      return schema::name_of(value);
    } else {
      return value;
    }
  }
};

void describe_baseline(Writer& io, Comparison comparison) {
  io.key("source", comparison.old_source);
  io.key("share_of", comparison.old_share_of);
  io.key("samples", comparison.old_samples);
  io.key("comparable", comparison.comparable);
  OrderedJson& list = io.object["findings"] = OrderedJson::array();
  for (Outcome& outcome : comparison.outcomes) {
    Writer row;
    row.object["change"] = kChangeNames[static_cast<size_t>(outcome.change)];
    row.key("verdict", outcome.verdict);
    row.key("object", outcome.object);
    row.key("data", outcome.data);
    row.key("functions", outcome.functions);
    row.key("old_share", outcome.old_share);
    row.key("share", outcome.share);
    row.key("lines", outcome.findings);
    row.key("reason", outcome.reason);
    list.push_back(std::move(row.object));
  }
}

}  // namespace

std::string render_json(const snapshot::Snapshot& snapshot, const Comparison* comparison) {
  snapshot::Snapshot report = harmless(snapshot);
  Writer writer;
  writer.object["schema"] = schema::kVersion;
  schema::describe(writer, report);
  if (comparison) writer.group("baseline", [&](Writer& io) { describe_baseline(io, *comparison); });
  return writer.object.dump(2) + '\n';
}

}  // namespace lw
