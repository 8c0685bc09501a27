#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/doctor_checks.h"
#include "cli/options.h"
#include "exporters/columns.h"
#include "exporters/untrusted.h"
#include "pipeline/pipeline.h"
#include "pmu/sysfs.h"

namespace lw::cli {
namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;

// It samples for longer only while the samples are few.
constexpr Duration kShortest = 2s;
constexpr Duration kLongest = 6s;
constexpr uint64_t kEnoughSamples = 1500;

constexpr std::array kStatusNames = {"ok", "skipped", "warning", "failed"};

std::string describe_pmu(const pmu::Pmu& pmu) {
  std::vector<std::string> parts;
  if (!pmu.cpus.empty()) parts.push_back("cpus=" + format_cpu_list(pmu.cpus));
  for (const auto& [name, value] : pmu.caps) parts.push_back(fmt::format("{}={}", name, value));
  for (const auto& [name, terms] : pmu.events) {
    if (name.starts_with("mem-")) parts.push_back(name);
  }
  for (const auto& [name, field] : pmu.fields) parts.push_back(name);
  return fmt::format("{}", fmt::join(parts, " "));
}

// What a bug report needs to say about the machine.
Facts describe_machine(const Roots& roots) {
  utsname system{};
  ::uname(&system);
  const pmu::Processor processor = pmu::read_processor(roots);
  Facts facts = {
      {"linewatch", LINEWATCH_VERSION},
      {"kernel", fmt::format("{} {}", system.release, system.machine)},
      {"processor", fmt::format("{} ({}, family {:#x}, model {:#x})", processor.name,
                                processor.vendor, processor.family, processor.model)},
      {"cpus", format_cpu_list(system_cpus(roots, "online"))},
      {"nohz_full", format_cpu_list(system_cpus(roots, "nohz_full"))},
  };
  const CgroupNames cgroups(roots, std::nullopt);
  facts.emplace_back("cgroups", cgroups.v1() ? (cgroups.v2() ? "hybrid" : "v1")
                                             : (cgroups.v2() ? "v2" : "not mounted"));
  std::vector<std::string> settings;
  for (const char* name : {"perf_event_paranoid", "perf_event_max_sample_rate", "nmi_watchdog"}) {
    const auto value = read_number(fmt::format("{}/sys/kernel/{}", roots.proc, name));
    if (value) settings.push_back(fmt::format("{}={}", name, *value));
  }
  facts.emplace_back("sysctl", fmt::format("{}", fmt::join(settings, " ")));
  for (const std::string& name : list_directory(roots.sys + "/bus/event_source/devices")) {
    if (!name.starts_with("cpu") && name != "ibs_op" && !name.starts_with("arm_spe")) continue;
    if (const auto pmu = pmu::read_pmu(roots, name)) {
      facts.emplace_back("pmu_" + name, describe_pmu(*pmu));
    }
  }
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

std::vector<Check> examine(Options options) {
  const auto loop = ContendedLoop::start(options.roots);
  if (!loop) return {{"loop", Check::Status::failed, loop.error().message, loop.error().fix}};
  options.selection.pids = {(*loop)->pid()};
  const filter::Expression filter = std::exchange(options.filter, {});
  std::vector<snapshot::SourceStatus> tried;
  const auto started = Pipeline::start(std::move(options), tried);
  std::vector<Check> checks = check_passed_over(tried);
  if (!started) {
    if (!std::ranges::contains(checks, Check::Status::failed, &Check::status)) {
      checks.push_back(
          {"start", Check::Status::failed, started.error().message, started.error().fix});
    }
    return checks;
  }

  Pipeline& pipeline = **started;
  if (!filter.text.empty()) {
    const Result<> served = pipeline.check(filter);
    checks.push_back(served ? Check{"filter", Check::Status::ok, "the source can serve it"}
                            : Check{"filter", Check::Status::failed, served.error().message,
                                    served.error().fix});
  }
  const Time limit = Clock::now() + kLongest;
  pipeline.run_until(Clock::now() + kShortest);
  while (pipeline.counters().totals[LW_C_SAMPLES] < kEnoughSamples && Clock::now() < limit) {
    pipeline.run_until(Clock::now() + 250ms);
  }
  const snapshot::Snapshot report = harmless(pipeline.finish());
  std::ranges::move(check_profile(**loop, pipeline.profile(), report), std::back_inserter(checks));
  return checks;
}

std::string as_text(const Facts& facts, const std::vector<Check>& checks, bool healthy) {
  constexpr size_t kMargin = 23;
  std::string text;
  const auto add = [&](std::string label, const std::string& sentence) {
    for (const std::string& line : wrap(harmless(sentence), 100 - kMargin)) {
      text += fmt::format("{:<{}}{}\n", std::exchange(label, ""), kMargin, line);
    }
  };
  for (const auto& [name, value] : facts) add(harmless(name), value);
  text += '\n';
  for (const Check& check : checks) {
    const bool failed = check.status == Check::Status::failed;
    add(fmt::format("{:<9}{}", failed ? "FAILED" : kStatusNames[size_t(check.status)], check.name),
        check.detail);
    if (!check.fix.empty()) add("", check.fix + ".");
  }
  return text + (healthy ? "\nlinewatch works on this machine.\n" : "\nSome checks failed.\n");
}

std::string as_json(const Facts& facts, const std::vector<Check>& checks, bool healthy) {
  nlohmann::ordered_json json = {{"schema", 1}, {"healthy", healthy}};
  for (const auto& [name, value] : facts) json["machine"][harmless(name)] = harmless(value);
  for (const Check& check : checks) {
    auto& row = json["checks"].emplace_back();
    row["name"] = check.name;
    row["status"] = kStatusNames[size_t(check.status)];
    row["detail"] = harmless(check.detail);
    if (!check.fix.empty()) row["fix"] = harmless(check.fix);
  }
  return json.dump(2) + '\n';
}

}  // namespace

Result<int> doctor(const Arguments& arguments) {
  const Options options = LW_TRY(options_from(arguments));
  const Facts facts = describe_machine(options.roots);
  const std::vector<Check> checks = examine(options);
  const bool healthy = !std::ranges::contains(checks, Check::Status::failed, &Check::status);
  const auto render = arguments.format == "json" ? as_json : as_text;
  LW_TRY(write_all(STDOUT_FILENO, render(facts, checks, healthy)));
  return healthy ? 0 : 1;
}

}  // namespace lw::cli
