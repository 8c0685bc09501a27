#include "pmu/sysfs.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>

namespace lw::pmu {
namespace {

constexpr std::array<const char*, 3> kWords = {"config", "config1", "config2"};
// /proc/cpuinfo takes about 2 KB for each CPU.
constexpr size_t kMaxCpuinfoBytes = size_t{kMaxCpus} * 4096;

std::optional<Field> whole_word(const std::string& name) {
  const auto* word = std::ranges::find(kWords, name);
  if (word == kWords.end()) return std::nullopt;
  return Field{.word = static_cast<unsigned>(word - kWords.begin()), .mask = ~uint64_t{0}};
}

std::map<std::string, std::string> read_folder(const std::string& path) {
  std::map<std::string, std::string> files;
  for (const std::string& name : list_directory(path)) {
    files[name] = read_value(fmt::format("{}/{}", path, name)).value_or("");
  }
  return files;
}

Result<> set_term(const Pmu& pmu, const Term& term, Config& config) {
  const auto known = pmu.fields.find(term.name);
  const auto field = known != pmu.fields.end() ? known->second : whole_word(term.name);
  if (!field) {
    std::vector<std::string> names;
    names.reserve(pmu.fields.size());
    for (const auto& entry : pmu.fields) names.push_back(entry.first);
    return usage_error(fmt::format("the PMU {} has no event or term '{}'", pmu.name, term.name),
                       fmt::format("Its terms are {}", fmt::join(names, ", ")));
  }
  const uint64_t value = term.value.value_or(1);
  if (value > field->largest()) {
    return usage_error(fmt::format("{}={} is too large for the PMU {}", term.name, value, pmu.name),
                       fmt::format("The largest value is {}", field->largest()));
  }
  field->set(config, value);
  return {};
}

}  // namespace

uint64_t Field::largest() const {
  return mask ? ~uint64_t{0} >> (64 - std::popcount(mask)) : 0;
}

uint64_t Field::get(const Config& config) const {
  uint64_t value = 0;
  for (uint64_t rest = mask, bit = 1; rest; rest &= rest - 1, bit <<= 1) {
    if (config[word] & rest & -rest) value |= bit;
  }
  return value;
}

void Field::set(Config& config, uint64_t value) const {
  config[word] &= ~mask;
  for (uint64_t rest = mask; rest; rest &= rest - 1, value >>= 1) {
    if (value & 1) config[word] |= rest & -rest;
  }
}

std::optional<Field> parse_field(const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits(':', 1));
  auto field = whole_word(parts.first);
  // Bits are listed just as CPUs are.
  const CpuList bits = parse_cpu_list(parts.second).value_or(CpuList{});
  if (!field || bits.empty() || bits.back() > 63) return std::nullopt;
  field->mask = 0;
  for (const int bit : bits) field->mask |= uint64_t{1} << bit;
  return field;
}

bool Pmu::has_cap(const std::string& cap) const {
  const auto found = caps.find(cap);
  return found != caps.end() && found->second == "1";
}

uint64_t Pmu::get(const Config& config, const std::string& field) const {
  const auto found = fields.find(field);
  return found == fields.end() ? 0 : found->second.get(config);
}

std::optional<Pmu> read_pmu(const Roots& roots, const std::string& name) {
  const std::string path = roots.sys + "/bus/event_source/devices/" + name;
  const long type = read_number(path + "/type").value_or(-1);
  if (type < 0 || type > std::numeric_limits<uint32_t>::max()) return std::nullopt;

  Pmu pmu{.name = name, .type = static_cast<uint32_t>(type), .caps = read_folder(path + "/caps")};
  for (const auto& [term, text] : read_folder(path + "/format")) {
    if (const auto field = parse_field(text)) pmu.fields[term] = *field;
  }
  for (const auto& [event, text] : read_folder(path + "/events")) {
    pmu.events[event] = parse_terms(text).value_or(Terms{});
  }
  pmu.cpumask = parse_cpu_list(read_value(path + "/cpumask").value_or("")).value_or(CpuList{});
  if (const auto cpus = read_value(path + "/cpus")) {
    pmu.cpus_file = path + "/cpus";
    pmu.cpus = parse_cpu_list(*cpus).value_or(CpuList{});
    if (pmu.cpus.empty()) return std::nullopt;
  }
  return pmu;
}

Result<Config> encode(const Pmu& pmu, const Terms& terms) {
  Terms expanded;
  Terms own;
  for (const Term& term : terms) {
    const auto event = term.value ? pmu.events.end() : pmu.events.find(term.name);
    if (event == pmu.events.end()) {
      own.push_back(term);
    } else if (event->second.empty()) {
      return usage_error(
          fmt::format("sysfs gives no readable code for {}/{}/", pmu.name, term.name),
          fmt::format("Give the code yourself: {}/event=...,umask=.../", pmu.name));
    } else {
      expanded.insert(expanded.end(), event->second.begin(), event->second.end());
    }
  }
  expanded.insert(expanded.end(), own.begin(), own.end());
  Config config{};
  for (const Term& term : expanded) LW_TRY(set_term(pmu, term, config));
  return config;
}

Processor read_processor(const Roots& roots) {
  const std::string text = read_file(roots.proc + "/cpuinfo", kMaxCpuinfoBytes).value_or("");
  const auto number = [&](const char* key) {
    int value = 0;
    return absl::SimpleAtoi(keyed_value(text, key).value_or(""), &value) ? value : 0;
  };
  return {.vendor = keyed_value(text, "vendor_id").value_or(""),
          .family = number("cpu family"),
          .model = number("model"),
          .name = keyed_value(text, "model name").value_or("")};
}

uint64_t main_id(const Roots& roots, int cpu) {
  const auto text = read_value(
      fmt::format("{}/devices/system/cpu/cpu{}/regs/identification/midr_el1", roots.sys, cpu));
  uint64_t id = 0;
  return absl::SimpleHexAtoi(text.value_or(""), &id) ? id : 0;
}

}  // namespace lw::pmu
