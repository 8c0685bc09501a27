// The parsers of -e and of a PMU's format and event files.
#include <cstdlib>

#include "pmu/kinds.h"
#include "pmu/sysfs.h"

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lw::pmu;
  const std::string text(data, data + size);

  Pmu pmu{.name = "cpu", .fields = {{"event", {0, 0xff}}, {"umask", {0, 0xff000000ff00}}}};
  if (const auto field = parse_field(text)) {
    Config config{};
    field->set(config, field->largest());
    require(config[field->word] == field->mask && field->get(config) == field->largest());
  }
  if (const auto terms = parse_terms(text)) {
    const std::string again = format_terms(*terms);
    require(format_terms(parse_terms(again).value()) == again);
    pmu.events["mem-loads"] = *terms;
    (void)encode(pmu, {{"mem-loads"}});
  }
  const auto specs = parse_specs(text);
  require(specs ? !specs->empty() : specs.error().usage);
  for (const Spec& spec : specs.value_or(std::vector<Spec>{})) {
    if (spec.name.empty()) {
      (void)encode(pmu, spec.terms);
    } else {
      (void)find_kind(spec.name);
    }
  }
  return 0;
}
