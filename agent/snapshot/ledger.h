#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "bpf/table.h"
#include "process/cgroup_names.h"
#include "snapshot/problems.h"
#include "snapshot/snapshot.h"

namespace lw {

// `fields` has the lw_field bits of the row's event.
void add_row(snapshot::Tally& tally, const lw_row& row, unsigned fields);
// A row's part in what shares are parts of.
double weight_of(const lw_row& row, snapshot::ShareOf share_of);

// The counters that only ever grow: by event, by workload, by verdict and by site.
class Ledger {
 public:
  static constexpr size_t kMaxWorkloads = 250;
  static constexpr size_t kMaxSites = 200;
  // Long enough for a last scrape.
  static constexpr Duration kGrace = 30s;
  static constexpr Duration kSiteLife = 10min;

  // `event_fields` has the lw_field bits of each event.
  Ledger(CgroupNames& cgroups, std::vector<unsigned> event_fields, snapshot::ShareOf share_of);

  void add(const lw_row& row);
  // Moves what the problems' lines have cost since the last call into the counters.
  void credit(const std::vector<Problem>& problems, Profile& profile, Time now);
  // Drops the series of workloads that the cgroups' names no longer know, and of sites that have
  // been quiet.
  void expire(Time now);

  // Fills in the totals, each event's tally, the workloads and the sites.
  void copy_to(snapshot::Snapshot& snapshot) const;

 private:
  struct Account {
    snapshot::Workload workload;
    uint64_t cgroup = 0;
    std::optional<Time> gone_since;
  };
  struct SiteAccount {
    snapshot::Site site;
    Time credited{};
    double recent_weight = 0;
  };
  using SiteKey = std::tuple<std::string, Verdict, std::string, std::string, unsigned, std::string>;

  snapshot::Workload& workload_of(uint64_t cgroup, int member);
  void credit_site(snapshot::Site site, double recent_weight, Time now);

  CgroupNames& cgroups_;
  std::vector<unsigned> event_fields_;
  snapshot::ShareOf share_of_;
  std::vector<snapshot::Tally> totals_;
  std::map<std::string, Account> accounts_;
  std::map<SiteKey, SiteAccount> sites_;
};

}  // namespace lw
