#pragma once

#include <deque>
#include <functional>

#include "filter/slots.h"
#include "pipeline/view_spec.h"
#include "process/cgroup_names.h"
#include "process/lineage.h"
#include "snapshot/snapshot.h"
#include "snapshot/symbols.h"
#include "sources/batch.h"

namespace lw {

// Picks one view's samples from those of its source, and accounts for the others.
class Sieve {
 public:
  struct Parts {
    filter::Slots& slots;
    filter::Origin origin;
    CgroupNames& cgroups;
    Namer& namer;
  };
  struct Sinks {
    std::function<void(const lw_row&)> count;
    std::function<void(const Observation&, const ProcessRef&)> profile;
  };

  // Loads the view's filters, or says why the source cannot serve them.
  static Result<Sieve> open(const ViewSpec& spec, Parts parts);

  // Whether the row is of the view's selection, whatever the filter says.
  [[nodiscard]] bool selects(const lw_row& row) const;
  void add(const lw_row& row, const Sinks& sinks);
  [[nodiscard]] bool wants(const Observation& observation) const;
  // For one that it wants.
  void add(const Observation& observation, const ProcessRef& process, const Sinks& sinks);
  // Passes on the samples whose symbols are known by the deadline. Returns whether none is left.
  bool release(const Sinks& sinks, Time deadline = {});

  // The changes must be in the order of their times.
  void follow(const std::vector<TaskChange>& changes);
  // A cgroup that is made anew has a new id.
  void refresh();

  // Whether the kernel may drop the samples that no slot keeps.
  [[nodiscard]] bool is_strict() const {
    return !filter_.keeps_without_slots() || !scope_.keeps_without_slots();
  }
  [[nodiscard]] bool needs_detail() const {
    return by_pid_ || !filter_.is_decided() || !spec_.report.groupings.empty();
  }
  // Moves what it has kept from the view into the source's accounts, and adds its notes.
  void report(snapshot::Snapshot& snapshot) const;

 private:
  Sieve(const ViewSpec& spec, Parts parts, filter::Loaded filter, filter::Loaded scope,
        const filter::Compiled& compiled);
  [[nodiscard]] bool selects(uint32_t pid, uint64_t cgroup, uint32_t slots) const;
  [[nodiscard]] size_t first_case(uint32_t pid, uint64_t cgroup) const;
  [[nodiscard]] bool may_keep(uint32_t slots, unsigned ops, size_t first) const;

  const ViewSpec& spec_;
  Parts parts_;
  filter::Loaded filter_;
  filter::Loaded scope_;
  bool by_pid_;
  filter::Compiled compiled_;
  Lineage pids_;
  SymbolFinder symbols_;
  std::deque<std::pair<Observation, ProcessRef>> waiting_;

  uint64_t rejected_ = 0;
  uint64_t undecided_ = 0;  // samples that depend on a symbol, and have not been decided
  uint64_t waiting_samples_ = 0;
};

}  // namespace lw
