#include "pmu/uncore.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sys/spelling.h"

namespace lw::pmu {
namespace {

constexpr size_t kMaxFileBytes = 16 << 20;
constexpr size_t kMaxWanted = 32;

// Events are apart by spaces. Each is a name in sysfs, or a list of terms.
struct Controller {
  const char* unit;
  const char* reads;
  const char* writes;
  double bytes;  // of one count, unless sysfs tells
};
// A machine may count the same traffic in two of these ways, so only the first that it has is used.
constexpr Controller kControllers[] = {
    {"uncore_imc", "cas_count_read", "cas_count_write", 64},
    {"uncore_imc", "cas_count_read_sch0 cas_count_read_sch1",
     "cas_count_write_sch0 cas_count_write_sch1", 64},
    {"uncore_imc", "data_reads", "data_writes", 64},
    {"uncore_imc_free_running", "data_read", "data_write", 64},
    {"uncore_imc_free_running", "read", "write", 64},
    {"amd_umc", "event=0x0a,rdwrmask=1", "event=0x0a,rdwrmask=2", 64},
    {"hisi_sccl,ddrc", "flux_rd", "flux_wr", 32},
};
// Each version of a PMU has some of its names.
constexpr std::pair<const char*, const char*> kCaches[] = {
    {"hisi_sccl,l3c", "rd_cpipe rd_hit_cpipe l3c_ref l3c_hit"},
    {"hisi_sccl,hha", "rx_ops_num rx_outer rx_sccl"},
};
constexpr std::pair<std::string_view, double> kBytes[] = {
    {"b", 1},         {"byte", 1}, {"bytes", 1}, {"kib", 1 << 10}, {"mib", 1 << 20},
    {"gib", 1 << 30}, {"kb", 1e3}, {"mb", 1e6},  {"gb", 1e9}};

std::vector<std::string> words_of(const char* text) {
  return absl::StrSplit(text, ' ');
}

class Planner {
 public:
  explicit Planner(const Roots& roots)
      : roots_(roots),
        folder_(roots.sys + "/bus/event_source/devices"),
        names_(list_directory(folder_)) {}

  void add_memory() {
    for (const Controller& controller : kControllers) {
      for (const auto& [direction, events] :
           {std::pair{"read", controller.reads}, {"write", controller.writes}}) {
        for (const std::string& name : words_of(events)) {
          const Alias alias{name, controller.unit,  *parse_terms(name),
                            "",   controller.bytes, "bytes"};
          // A PMU that lacks the event counts in another way.
          for (const Pmu* pmu : instances(alias)) std::ignore = add(*pmu, alias, direction);
        }
      }
      if (!plan.events.empty()) return;
    }
  }

  void add_caches() {
    for (const auto& [unit, events] : kCaches) {
      for (const std::string& name : words_of(events)) {
        const Alias alias{name, unit, {{name}}};
        for (const Pmu* pmu : instances(alias)) std::ignore = add(*pmu, alias);
      }
    }
  }

  Result<> add_named(const std::string& name) {
    bool found = false;
    std::vector<std::string_view> known;
    for (const Alias& alias : plan.aliases) {
      known.push_back(alias.name);
      if (alias.name != name) continue;
      for (const Pmu* pmu : instances(alias)) LW_TRY(add(*pmu, alias));
      found = true;
    }
    for (const std::string& pmu_name : found ? std::vector<std::string>{} : names_) {
      const Pmu* pmu = uncore(pmu_name);
      if (!pmu) continue;
      for (const auto& [event, terms] : pmu->events) known.push_back(event);
      if (!pmu->events.contains(name)) continue;
      LW_TRY(add(*pmu, {.name = name, .terms = {{name}}}));
      found = true;
    }
    if (found) return {};
    const auto near = nearest_word(name, known);
    return usage_error(fmt::format("this machine has no uncore event '{}'", name),
                       near ? fmt::format("Did you mean {}?", *near)
                            : "Give --uncore-aliases a file that defines it");
  }

  std::vector<const Pmu*> instances(const Alias& alias) {
    std::vector<const Pmu*>& all = by_unit(alias.unit);
    std::vector<const Pmu*> fitting;
    std::ranges::copy_if(all, std::back_inserter(fitting), [&](const Pmu* pmu) {
      return alias.compatible.empty() ||
             matches_whole(alias.compatible, file_of(*pmu, "identifier"));
    });
    return fitting;
  }

  UncorePlan plan;

 private:
  const Pmu* uncore(const std::string& name) {
    const auto [entry, fresh] = pmus_.try_emplace(name);
    if (fresh) entry->second = read_pmu(roots_, name).value_or(Pmu{});
    return entry->second.cpumask.empty() ? nullptr : &entry->second;
  }

  std::vector<const Pmu*>& by_unit(const std::string& unit) {
    const auto [entry, fresh] = units_.try_emplace(unit);
    for (const std::string& name : fresh ? names_ : std::vector<std::string>{}) {
      if (const Pmu* pmu = is_instance(unit, name) ? uncore(name) : nullptr)
        entry->second.push_back(pmu);
    }
    return entry->second;
  }

  [[nodiscard]] std::string file_of(const Pmu& pmu, const std::string& name) const {
    return read_value(fmt::format("{}/{}/{}", folder_, pmu.name, name)).value_or("");
  }

  Result<> add(const Pmu& pmu, const Alias& alias, const char* direction = "") {
    const bool is_in_sysfs = alias.terms.size() == 1 && !alias.terms[0].value;
    if (is_in_sysfs && !pmu.events.contains(alias.name)) return Error{};
    UncoreEvent event{.pmu = pmu.name,
                      .name = alias.name,
                      .direction = direction,
                      .type = pmu.type,
                      .config = LW_TRY(encode(pmu, alias.terms)),
                      .scale = alias.scale,
                      .unit = alias.scale_unit};
    if (double scale = 0;
        is_in_sysfs && absl::SimpleAtod(file_of(pmu, "events/" + alias.name + ".scale"), &scale) &&
        std::isfinite(scale) && scale > 0) {
      event.scale = scale;
      event.unit = file_of(pmu, "events/" + alias.name + ".unit");
    }
    for (const auto& [unit, bytes] : kBytes) {
      if (absl::AsciiStrToLower(event.unit) != unit) continue;
      event.scale *= bytes;
      event.unit = "bytes";
      break;
    }
    if (event.unit != "bytes") event.direction.clear();
    const bool is_there = std::ranges::any_of(plan.events, [&](const UncoreEvent& other) {
      return other.pmu == event.pmu && other.name == event.name &&
             other.direction == event.direction;
    });
    for (const int cpu : is_there ? CpuList{} : pmu.cpumask) {
      event.cpu = cpu;
      event.socket =
          int(read_number(fmt::format("{}/devices/system/cpu/cpu{}/topology/physical_package_id",
                                      roots_.sys, cpu))
                  .value_or(0));
      plan.events.push_back(event);
    }
    return {};
  }

  const Roots& roots_;
  std::string folder_;
  std::vector<std::string> names_;
  std::map<std::string, Pmu> pmus_;
  std::map<std::string, std::vector<const Pmu*>> units_;
};

}  // namespace

Result<UncorePlan> plan_uncore(const Roots& roots, const std::vector<std::string>& files,
                               const std::vector<std::string>& wanted) {
  if (wanted.size() > kMaxWanted) {
    return usage_error(fmt::format("more than {} uncore events were asked for", kMaxWanted),
                       "Give fewer: a PMU counts about four at a time");
  }
  Planner planner(roots);
  planner.add_memory();
  planner.add_caches();
  for (const std::string& path : files) {
    const Result<std::string> text = read_settings(path, kMaxFileBytes);
    if (!text)
      return usage_error(text.error().message, "Give --uncore-aliases a JSON file of up to 16 MB");
    for (Alias& alias : LW_TRY(parse_aliases(*text, path))) {
      if (!planner.instances(alias).empty()) planner.plan.aliases.push_back(std::move(alias));
    }
  }
  for (const std::string& name : wanted) {
    LW_TRY(planner.add_named(absl::AsciiStrToLower(absl::StripAsciiWhitespace(name))));
  }
  return std::move(planner.plan);
}

}  // namespace lw::pmu
