#include "exporters/prometheus.h"

#include <fmt/core.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>
#include <ostream>

#include "exporters/metrics.h"
#include "exporters/schema.h"
#include "exporters/untrusted.h"

namespace lw {
namespace metrics {
namespace {

constexpr size_t kMaxLabelBytes = 256;

// FNV-1a: the same in every release, so that a series outlives an upgrade.
uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

// The serializer writes labels a byte at a time, which takes a third longer with a stringbuf.
struct TextBuffer final : std::streambuf {
  std::string text;

  int overflow(int byte) override {
    text.push_back(static_cast<char>(byte));
    return byte;
  }
  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    size == 1 ? text.push_back(*bytes) : void(text.append(bytes, size));
    return size;
  }
};

// It writes a label's name in one piece, though. So labels that need no escaping travel as part of
// the next one's name.
Labels joined(const Labels& labels) {
  if (labels.empty()) return {};
  std::string plain;
  plain.reserve(kMaxLabelBytes);
  auto last = labels.begin();
  for (; last + 1 < labels.end() && !last->value.contains('"') && !last->value.contains('\\');
       ++last) {
    plain.append(last->name).append("=\"").append(last->value).append("\",");
  }
  Labels rest(last, labels.end());
  rest[0].name = std::move(plain.append(last->name));
  return rest;
}

void add(snapshot::Tally& sum, const snapshot::Tally& tally) {
  sum.samples += tally.samples;
  sum.estimates += tally.estimates;
  for (const auto& [level, latency] : tally.latency) sum.latency[level] += latency;
}

Rows gather(const snapshot::Snapshot& snapshot) {
  Rows rows{snapshot};
  for (const snapshot::Event& event : snapshot.events) {
    snapshot::Event& row = rows.events[labels({{"event", event.name}})];
    add(row.total, event.total);
    row.enabled_seconds += event.enabled_seconds;
    row.running_seconds += event.running_seconds;
    row.sample_rate = std::max(row.sample_rate, event.sample_rate);
  }
  std::map<std::string, Labels> by_name;
  for (const snapshot::Workload& workload : snapshot.workloads) {
    const WorkloadName& names = workload.names;
    const Labels& name = by_name[names.name] = labels({{"workload", names.name},
                                                       {"namespace", names.pod_namespace},
                                                       {"pod", names.pod},
                                                       {"container", names.container},
                                                       {"unit", names.unit}});
    rows.workloads[name].weight += workload.weight;
    for (size_t i = 0; i < std::min(workload.events.size(), snapshot.events.size()); ++i) {
      EventRow& row = rows.tallies[labels({{"event", snapshot.events[i].name}}, name)];
      row.measured |= snapshot.events[i].measured;
      add(row.tally, workload.events[i]);
    }
    for (size_t i = 0; i < kVerdictNames.size(); ++i) {
      Amount& row = rows.contention[labels({{"verdict", kVerdictNames[i]}}, name)];
      const auto cost = workload.contention.find(static_cast<Verdict>(i));
      if (cost != workload.contention.end()) row += cost->second;
    }
  }
  for (const snapshot::Site& site : snapshot.sites) {
    const std::string line = site.frame.line ? std::to_string(site.frame.line) : "";
    const auto workload = by_name.try_emplace(site.workload, labels({{"workload", site.workload}}));
    rows.sites[labels({{"verdict", schema::name_of(site.verdict)},
                       {"function", site.frame.function},
                       {"file", site.frame.file},
                       {"line", line},
                       {"data", site.data}},
                      workload.first->second)] += site.cost;
  }
  return rows;
}

}  // namespace

Labels labels(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs,
              Labels before) {
  for (const auto& [name, value] : pairs) {
    if (value.empty()) continue;
    std::string text = harmless(value, kMaxLabelBytes);
    if (text != value) text += fmt::format("~{:016x}", stable_hash(value));
    before.push_back({std::string(name), std::move(text)});
  }
  return before;
}

static Series of_views(const Definition& definition, const std::vector<Rows>& views) {
  Series series;
  for (const Rows& view : views) {
    const size_t first = series.metrics.size();
    definition.collect(view, series);
    for (prometheus::ClientMetric& metric : std::span(series.metrics).subspan(first)) {
      metric.label = labels({{"view", view.snapshot.view}}, std::move(metric.label));
    }
  }
  return series;
}

void Series::add(std::optional<double> value, const Labels& labels) {
  if (!value) return;
  prometheus::ClientMetric& metric = metrics.emplace_back();
  metric.label = joined(labels);
  metric.counter.value = metric.gauge.value = *value;
}

void Series::add(const Latency& latency, const Labels& labels) {
  prometheus::ClientMetric& metric = metrics.emplace_back();
  metric.label = joined(labels);
  auto& histogram = metric.histogram;
  for (size_t i = 0; i < latency.buckets.size(); ++i) {
    histogram.sample_count += latency.buckets[i];
    const bool last = i + 1 == latency.buckets.size();
    histogram.bucket.push_back(
        {histogram.sample_count, last ? std::numeric_limits<double>::infinity() : 8 << i});
  }
  histogram.sample_sum = static_cast<double>(latency.cycles);
}

}  // namespace metrics

std::string render_prometheus(const snapshot::Snapshot& snapshot) {
  const metrics::Rows rows = metrics::gather(snapshot);
  metrics::TextBuffer buffer;
  buffer.text.reserve(4096 * (snapshot.workloads.size() + 2));  // growing would copy it many times
  std::ostream out(&buffer);
  // One family at a time, so that the model never holds every series.
  std::vector<prometheus::MetricFamily> family(1);
  const auto put = [&](const char* prefix, const metrics::Definition& definition,
                       metrics::Series series) {
    if (series.metrics.empty()) return;
    family[0] = {prefix + definition.name, definition.help, definition.type,
                 std::move(series.metrics)};
    prometheus::TextSerializer().Serialize(out, family);
  };
  std::vector<metrics::Rows> views;
  views.reserve(snapshot.views.size());
  for (const snapshot::Snapshot& view : snapshot.views) views.push_back(metrics::gather(view));
  for (const metrics::Definition& definition : metrics::definitions()) {
    metrics::Series series;
    definition.collect(rows, series);
    put("linewatch_", definition, std::move(series));
    // Under the same name, a sum would count a view's samples twice.
    if (definition.of_views) put("linewatch_view_", definition, of_views(definition, views));
  }
  return std::move(buffer.text);
}

}  // namespace lw
