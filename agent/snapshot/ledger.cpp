#include "snapshot/ledger.h"

#include <algorithm>

namespace lw {
namespace {

constexpr const char* kOther = "other";

}  // namespace

void add_row(snapshot::Tally& tally, const lw_row& row, unsigned fields) {
  tally.samples.add_class(row.key, row.samples);
  tally.estimates.add_class(row.key, row.periods);
  if (!(fields & LW_HAS_LATENCY) || !(row.key & LW_BIT(LOADS))) return;
  Latency latency{.samples = row.samples, .cycles = row.latency};
  std::ranges::copy(row.buckets, latency.buckets.begin());
  tally.latency[lw_level(lw_class_level(row.key))] += latency;
}

double weight_of(const lw_row& row, snapshot::ShareOf share_of) {
  if (share_of == snapshot::ShareOf::cpu_time) return double(row.periods) / 1e9;
  return share_of == snapshot::ShareOf::load_latency ? double(row.cost) : row.samples;
}

Ledger::Ledger(CgroupNames& cgroups, std::vector<unsigned> event_fields, snapshot::ShareOf share_of)
    : cgroups_(cgroups),
      event_fields_(std::move(event_fields)),
      share_of_(share_of),
      totals_(event_fields_.size()) {}

snapshot::Workload& Ledger::workload_of(uint64_t cgroup, int member) {
  const WorkloadName& names = cgroups_.workload(cgroup, member);
  std::string name = names.name.empty() ? kOther : names.name;
  if (!accounts_.contains(name) && accounts_.size() - accounts_.count(kOther) >= kMaxWorkloads) {
    const auto oldest = std::ranges::min_element(accounts_, {}, [](const auto& account) {
      return account.second.gone_since.value_or(Time::max());
    });
    if (oldest->second.gone_since) {
      accounts_.erase(oldest);
    } else {
      name = kOther;
    }
  }
  Account& account = accounts_[name];
  if (account.workload.events.empty()) {
    account.workload = {.names = name == kOther ? WorkloadName{kOther} : names,
                        .events = std::vector<snapshot::Tally>(totals_.size())};
  }
  account.cgroup = cgroup;
  account.gone_since.reset();
  return account.workload;
}

void Ledger::add(const lw_row& row) {
  const size_t event = uint8_t(row.key >> LW_EVENT_SHIFT);
  snapshot::Workload& workload = workload_of(row.cgroup, int(row.pid));
  add_row(totals_.at(event), row, event_fields_[event]);
  add_row(workload.events[event], row, event_fields_[event]);
  workload.weight += weight_of(row, share_of_);
}

void Ledger::credit(const std::vector<Problem>& problems, Profile& profile, Time now) {
  for (const Problem& problem : problems) {
    for (const Instance& instance : problem.instances) {
      std::vector<Use>& uses = profile.find(instance.contention.id)->uses;
      for (size_t i = 0; i < uses.size(); ++i) {
        Use& use = uses[i];
        // A rare writer may never be sampled, but the costliest line still shows its site.
        const bool shown =
            use.uncredited.samples || use.unsited.samples || &instance == problem.instances.data();
        if (!shown || !cgroups_.knows(use.cgroup)) continue;
        const Amount amount = std::exchange(use.uncredited, {});
        use.unsited = {use.unsited.samples + amount.samples, use.unsited.weight + amount.weight};
        snapshot::Workload& workload = workload_of(use.cgroup, use.process->pid);
        workload.contention[problem.verdict] += amount;
        if (const Names* names = instance.names[i]) {
          const auto [samples, weight] = std::exchange(use.unsited, {});
          // Indexes would make a series of every element.
          credit_site({workload.names.name,
                       problem.verdict,
                       names->site,
                       without_indexes(names->data.text),
                       {samples, weight}},
                      problem.weight, now);
        }
      }
    }
  }
}

void Ledger::credit_site(snapshot::Site site, double recent_weight, Time now) {
  const SiteKey key{site.workload,   site.verdict,    site.frame.function,
                    site.frame.file, site.frame.line, site.data};
  auto account = sites_.find(key);
  if (account != sites_.end()) {
    account->second.site.cost += site.cost;
  } else {
    if (sites_.size() >= kMaxSites) {
      const auto worth = [&](const auto& entry) {
        return now - entry.second.credited > 1min ? 0 : entry.second.recent_weight;
      };
      // By a margin, so that equals do not keep displacing each other.
      const auto least = std::ranges::min_element(sites_, {}, worth);
      if (worth(*least) * 2 >= recent_weight) return;
      sites_.erase(least);
    }
    account = sites_.emplace(key, SiteAccount{std::move(site)}).first;
  }
  account->second.credited = now;
  account->second.recent_weight = recent_weight;
}

void Ledger::expire(Time now) {
  for (auto& [name, account] : accounts_) {
    if (name == kOther || account.gone_since) continue;
    // A container may get its name only after its first samples.
    if (!cgroups_.knows(account.cgroup) || cgroups_.workload(account.cgroup, 0).name != name) {
      account.gone_since = now;
    }
  }
  std::erase_if(accounts_, [&](const auto& entry) {
    return now - entry.second.gone_since.value_or(now) >= kGrace;
  });
  std::erase_if(sites_, [&](const auto& entry) {
    return now - entry.second.credited > kSiteLife ||
           !accounts_.contains(entry.second.site.workload);
  });
}

void Ledger::copy_to(snapshot::Snapshot& snapshot) const {
  for (size_t i = 0; i < totals_.size(); ++i) {
    snapshot.events[i].total = totals_[i];
    snapshot.totals += totals_[i].samples;
  }
  for (const auto& [name, account] : accounts_) snapshot.workloads.push_back(account.workload);
  for (const auto& [key, account] : sites_) snapshot.sites.push_back(account.site);
}

}  // namespace lw
