#pragma once

#include <span>
#include <vector>

#include "profile/profile.h"
#include "profile/verdict.h"

namespace lw {

// What kinds of evidence a profile can hold.
struct Means {
  bool transfers = false;  // the source reports HITM or peer hits
  bool watching = false;   // watchpoints are still to come, so a line can wait for its probe
  bool stores = false;     // stores are sampled
  bool show_all = false;   // one transfer is enough
};

// The means of events that together have these lw_field and lw_op bits.
Means means_of(unsigned fields, unsigned ops);

// What a line's samples have shown. Lines that fail `may_be_contended` need no closer look.
struct Signs {
  uint64_t transfers = 0;
  uint64_t handovers = 0;
  bool modified = false;  // by a HITM or a sampled write
  bool several_threads = false;
};
bool may_be_contended(const Signs& signs, const Means& means);

struct Contention {
  LineId id;
  const Line* line = nullptr;
  Verdict verdict = Verdict::contended;
  Basis basis = Basis::samples;
  uint64_t handovers = 0;  // 0 for a line that is contended because its probed siblings are
};

// A line that is worth a probe with watchpoints.
struct Suspect {
  LineId id;
  double weight = 0;
  bool speaks_for_others = false;  // it is one of many like it, and is visited only now and then
};

struct Assessment {
  std::vector<Contention> contended;
  std::vector<Suspect> suspects;  // the costliest first
};

// Which lines different CPUs use at the same time, one of them writing.
Assessment assess(const Profile& profile, Means means);

// Whether these lines, being one problem, have the cost and the evidence to be a finding.
bool is_finding(const Profile& profile, std::span<const Contention> instances);

}  // namespace lw
