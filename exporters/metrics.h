#pragma once

#include <prometheus/client_metric.h>
#include <prometheus/metric_type.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "snapshot/snapshot.h"

// Between the table of metrics and the code that renders it.
namespace lw::metrics {

using Labels = std::vector<prometheus::ClientMetric::Label>;

// `before`, then each pair with a value, made harmless. Different values stay different.
Labels labels(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs,
              Labels before = {});

struct EventRow {
  uint64_t measured = 0;
  snapshot::Tally tally;
};

// A snapshot by labels. What has equal labels is summed, as a series may appear only once.
struct Rows {
  const snapshot::Snapshot& snapshot;
  std::map<Labels, snapshot::Event> events;
  std::map<Labels, EventRow> tallies;   // of a workload and an event
  std::map<Labels, Amount> workloads;   // the weight only
  std::map<Labels, Amount> contention;  // of a workload and a verdict
  std::map<Labels, Amount> sites;
};

// The series of one metric.
struct Series {
  std::vector<prometheus::ClientMetric> metrics;

  // Nothing, if the value is unknown.
  void add(std::optional<double> value, const Labels& labels = {});
  void add(const Latency& latency, const Labels& labels);
};

using Collect = std::function<void(const Rows&, Series&)>;

struct Definition {
  std::string name;  // after "linewatch_"
  prometheus::MetricType type;
  std::string help;
  Collect collect;
  bool of_views = false;  // each view has it too, as linewatch_view_NAME
};

const std::vector<Definition>& definitions();

}  // namespace lw::metrics
