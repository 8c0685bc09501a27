#pragma once

#include <optional>

#include "bpf/filter.h"
#include "filter/slots.h"
#include "process/lineage.h"
#include "sources/batch.h"
#include "sources/event_set.h"
#include "sources/roster.h"
#include "spe/cores.h"

namespace lw {

// Turns SPE's records into samples, which then meet the selection, the filter and the classifier
// that other hardware samples meet in the kernel.
class TraceReader {
 public:
  struct Settings {
    Roots roots;
    // What the events leave for us to select.
    std::vector<int> pids;
    std::optional<Cgroup> cgroup;
    bool has_kernels_ids = false;  // we are in the initial pid namespace
  };

  TraceReader(Settings settings, CgroupNames& cgroups);

  // Adds the side band's changes too: they tell of the threads that have gone since their samples.
  void drain(EventSet& events, const filter::Slots& slots, const lw_filter& filter, Batch& batch,
             Fates& fates);

 private:
  // The counter that stamps the records, and CLOCK_MONOTONIC, read together.
  struct Moment {
    uint64_t count = 0;
    uint64_t time = 0;

    static Moment now();
  };

  const spe::Core& core_of(int cpu);
  bool identify(spe::Schedule::Task owner, lw_sample& sample, lw_task& task);

  Settings settings_;
  CgroupNames& cgroups_;
  Lineage lineage_;
  Roster roster_;
  std::map<int, spe::Core> cores_;
  Moment last_ = Moment::now();
};

}  // namespace lw
