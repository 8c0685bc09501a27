// What events.cpp and each vendor's file share.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pmu/events.h"
#include "pmu/kinds.h"
#include "pmu/spec.h"
#include "pmu/sysfs.h"

namespace lw::pmu {

// A second, on a busy CPU. IBS and SPE count every operation.
inline constexpr uint64_t kBusyOperations = 4'000'000'000;

// One event of -e, or the default one, with the options that apply to it merged in.
struct Wanted {
  Spec spec;                   // its user, kernel, period and frequency are final
  const Kind* kind = nullptr;  // null if it was given by terms
  unsigned ops = 0;            // what both -t and the kind allow
  std::optional<unsigned> ldlat;
};

struct Vendor;

struct Machine {
  const Vendor* vendor;
  Roots roots;
  Processor processor;
  std::vector<Pmu> pmus;  // at least one
};

struct Vendor {
  std::string_view source;
  std::span<const char* const> pmu_names;
  // Whether this PMU samples memory accesses. It may mend what sysfs got wrong.
  bool (*admit)(Pmu& pmu);
  // Adds the events and the notes.
  Result<> (*plan)(const Machine& machine, const std::vector<Wanted>& wanted, Plan& plan);
  // The usual encoding of a kind, for a machine that lacks it.
  std::string (*usual_encoding)(const Kind& kind);
  // The name and meaning of a recorded event, if it is one of this vendor's memory events. Of
  // the PMU, only the name is known.
  std::optional<Event> (*recognise)(const Processor& processor, const Pmu& pmu,
                                    const perf_event_attr& attr);
};

extern const Vendor kIntel;
extern const Vendor kAmd;
extern const Vendor kArm;

// An attribute that asks for every field of our sample, at the spec's rate.
perf_event_attr sampling_attr(const Pmu& pmu, const Config& config, const Spec& spec);

// Sets the exclude bits for the spec, and returns them as perf's modifier.
std::string exclude_other_mode(const Spec& spec, perf_event_attr& attr);

// Sets a term, in place of any other of its name.
void put_term(Terms& terms, const std::string& name, uint64_t value);

// For a unit that runs one event at a time: names for loads and for stores become that one.
Result<Wanted> merge_into_one(const std::vector<Wanted>& all, const char* unit, const char* names);

Error outside_type(const std::string& event, unsigned ops);

}  // namespace lw::pmu
