#include "exporters/traffic.h"

#include <fmt/format.h>

#include <map>

namespace lw {
namespace {

struct Bytes {
  double read = 0;
  double written = 0;

  void add(const snapshot::Traffic& row) {
    (row.direction == "read" ? read : written) += row.amount;
  }
};

std::string per_second(double amount, const snapshot::Snapshot& run) {
  return words::number(uint64_t(std::min(amount / run.seconds + 0.5, 1e18)));
}

}  // namespace

void add_traffic(const snapshot::Snapshot& run, std::vector<words::Fact>& facts) {
  if (run.seconds <= 0) return;
  std::map<int, Bytes> sockets;
  std::map<std::pair<std::string, std::string>, double> others;
  for (const snapshot::Traffic& row : run.uncore) {
    if (row.direction.empty()) {
      others[{row.event, row.unit}] += row.amount;
    } else {
      sockets[row.socket].add(row);
    }
  }
  for (const auto& [socket, bytes] : sockets) {
    facts.push_back({"Memory", fmt::format("socket {} reads {} MB/s and writes {} MB/s, for all "
                                           "that runs on the machine",
                                           socket, per_second(bytes.read / 1e6, run),
                                           per_second(bytes.written / 1e6, run))});
  }
  std::vector<std::string> rates;
  rates.reserve(others.size());
  for (const auto& [names, amount] : others) {
    rates.push_back(fmt::format("{} {}{}{}/s", names.first, per_second(amount, run),
                                names.second.empty() ? "" : " ", names.second));
  }
  facts.push_back({"Uncore", fmt::format("{}", fmt::join(rates, ", "))});
}

void put_traffic(Sheet& out, const snapshot::Snapshot& run) {
  std::map<std::tuple<int, size_t, std::string>, Bytes> controllers;  // 2 comes before 10
  for (const snapshot::Traffic& row : run.uncore) {
    if (!row.direction.empty()) controllers[{row.socket, row.pmu.size(), row.pmu}].add(row);
  }
  if (controllers.empty() || run.seconds <= 0) return;
  Sheet::Table table = {{"socket", true}, {"controller"}, {"read", true}, {"written", true}};
  for (const auto& [place, bytes] : controllers) {
    table[0].cells.push_back(std::to_string(std::get<int>(place)));
    table[1].cells.push_back(std::get<std::string>(place));
    table[2].cells.push_back(per_second(bytes.read / 1e6, run));
    table[3].cells.push_back(per_second(bytes.written / 1e6, run));
  }
  out.line("\nMemory bandwidth, in MB/s");
  out.table(std::move(table));
}

}  // namespace lw
