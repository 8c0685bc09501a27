#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "exporters/columns.h"
#include "exporters/untrusted.h"
#include "filter/compile.h"
#include "pmu/events.h"
#include "process/cgroup_names.h"
#include "sys/machine.h"

namespace lw::cli {
namespace {

using Json = nlohmann::ordered_json;

const char* type_of(const pmu::Kind& kind) {
  return kind.ops == LW_OP_LOAD ? "load" : kind.ops == LW_OP_STORE ? "store" : "ldst";
}

// The words that the kernel is given, and what is left to BPF.
std::string details(const pmu::Event& event) {
  const perf_event_attr& attr = event.attr;
  std::string text = fmt::format("type={} config={:#x}", attr.type, attr.config);
  if (attr.config1) text += fmt::format(" config1={:#x}", attr.config1);
  if (attr.config2) text += fmt::format(" config2={:#x}", attr.config2);
  if (!event.cpus.empty()) text += " cpus=" + format_cpu_list(event.cpus);
  if (event.min_latency)
    text +=
        fmt::format(", ldlat={} in {}", event.min_latency, event.is_trace ? "linewatch" : "BPF");
  return text;
}

std::string as_text(const std::vector<pmu::Listed>& events, bool verbose) {
  std::string text;
  const auto row = [&](auto... cells) {
    text += fmt::format("{:<17} {:<5} {:<13}  {}\n", cells...);
  };
  row("EVENT", "TYPE", "HERE", "SAMPLES");
  for (const auto& [kind, usual_encoding, plan] : events) {
    row(kind->name, type_of(*kind), plan ? "available" : "not available", kind->meaning);
    if (!verbose) continue;
    if (!plan) text += fmt::format("    {}\n", usual_encoding);
    for (const pmu::Event& event : plan ? plan->events : std::vector<pmu::Event>{}) {
      text += fmt::format("    {:<34} {}\n", event.encoding, details(event));
    }
    if (const std::string name = pmu::perf_name(*kind); !name.empty()) {
      text += fmt::format("    perf calls it {}\n", name);
    }
  }
  return text;
}

// The uncore events that are counted, each with all its PMUs; then the aliases that could be.
struct UncoreRow {
  std::string name;
  std::string meaning;
  bool counted = false;
  std::set<std::string> pmus;
  std::set<int> sockets;
};

std::vector<UncoreRow> rows_of(const pmu::UncorePlan& plan) {
  std::vector<UncoreRow> rows;
  for (const pmu::UncoreEvent& event : plan.events) {
    auto row = std::ranges::find(rows, event.name, &UncoreRow::name);
    if (row == rows.end()) row = rows.insert(row, {event.name, "", true});
    if (!event.direction.empty())
      row->meaning = fmt::format("Memory {}s, {:g} bytes each", event.direction, event.scale);
    row->pmus.insert(event.pmu);
    row->sockets.insert(event.socket);
  }
  const auto counted = std::ssize(rows);
  for (const pmu::Alias& alias : plan.aliases) {
    const auto row =
        std::ranges::find(rows.begin(), rows.begin() + counted, alias.name, &UncoreRow::name);
    (row == rows.begin() + counted ? rows.emplace_back(UncoreRow{alias.name}) : *row).meaning =
        alias.meaning;
  }
  return rows;
}

std::string as_text(const std::vector<UncoreRow>& rows, bool verbose) {
  constexpr const char* kRow = "{:<37} {:<13}  {}\n";
  std::string text = rows.empty() ? "" : "\n" + fmt::format(kRow, "UNCORE EVENT", "HERE", "COUNTS");
  for (const UncoreRow& row : rows) {
    text += fmt::format(kRow, harmless(row.name), row.counted ? "counted" : "with --uncore",
                        shorten(harmless(row.meaning), 47));
    if (!verbose || !row.counted) continue;
    const std::string where =
        fmt::format("socket {}: {}", fmt::join(row.sockets, ", "), fmt::join(row.pmus, " "));
    for (const std::string& line : wrap(where, 96)) text += "    " + line + '\n';
  }
  return text;
}

std::string as_json(const std::vector<pmu::Listed>& events, const std::vector<UncoreRow>& rows) {
  Json uncore = Json::array();
  for (const UncoreRow& row : rows) {
    uncore.push_back({{"name", row.name},
                      {"meaning", row.meaning},
                      {"counted", row.counted},
                      {"pmus", row.pmus},
                      {"sockets", row.sockets}});
  }
  Json list = Json::array();
  for (const auto& [kind, usual_encoding, plan] : events) {
    Json row = {{"name", kind->name},
                {"source", kind->source},
                {"type", type_of(*kind)},
                {"meaning", kind->meaning},
                {"available", bool(plan)}};
    if (const std::string name = pmu::perf_name(*kind); !name.empty()) row["perf_name"] = name;
    if (plan) {
      for (const pmu::Event& event : plan->events) row["encodings"].push_back(event.encoding);
    } else {
      row["encodings"].push_back(usual_encoding);
      row["reason"] = plan.error().message;
    }
    list.push_back(std::move(row));
  }
  return Json{{"schema", 1}, {"events", list}, {"uncore", uncore}}.dump(
             2, ' ', false, Json::error_handler_t::replace) +
         '\n';
}

std::set<std::string> remarks(const std::vector<pmu::Listed>& events) {
  std::set<std::string> all;
  for (const auto& [kind, usual_encoding, plan] : events) {
    if (!plan && plan.error().code == ENODEV) {
      all.insert(plan.error().message + (kIsX86 ? ", so linewatch samples with a timer" : ""));
    }
    // Those of the other events would only say that --ldlat is not for them.
    if (plan && kind->ops & LW_OP_LOAD && !kind->code) {
      all.insert(plan->notes.begin(), plan->notes.end());
    }
  }
  return all;
}

void check_filter(const Options& options, pmu::Listed& listed) {
  if (!listed.plan || options.filter.text.empty()) return;
  const CgroupNames cgroups(options.roots, std::nullopt);
  filter::Origin origin{.name = "this event",
                        .cgroup_ids = [&](const std::string& path) { return cgroups.ids(path); }};
  for (const pmu::Event& event : listed.plan->events) origin.fields |= event.fields;
  if (auto compiled = filter::compile(options.filter, origin); !compiled) {
    listed.plan = std::move(compiled.error());
  }
}

}  // namespace

Result<int> list(const Arguments& arguments) {
  const Options options = LW_TRY(options_from(arguments));
  pmu::Request request = options.request;
  request.frequency = 1;  // no part of an encoding
  std::vector<pmu::Listed> events = LW_TRY(pmu::list(options.roots, request));
  for (pmu::Listed& listed : events) check_filter(options, listed);
  const std::vector<UncoreRow> uncore = rows_of(options.uncore);
  LW_TRY(write_all(STDOUT_FILENO,
                   arguments.format == "json"
                       ? as_json(events, uncore)
                       : as_text(events, arguments.verbose) + as_text(uncore, arguments.verbose)));
  for (const std::string& remark : remarks(events)) tell(remark);
  return 0;
}

}  // namespace lw::cli
