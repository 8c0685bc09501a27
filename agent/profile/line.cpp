#include "profile/line.h"

#include "bpf/table.h"

namespace lw {
namespace {

// Samples further apart than this say nothing about using a line at the same time.
constexpr uint64_t kSoonNs = 25'000'000;

void halve(Amount& amount) {
  amount.samples /= 2;
  amount.weight /= 2;
}

}  // namespace

void Turns::add_visit(const lw_sample& first, uint64_t samples, uint64_t last_time,
                      bool after_exit) {
  const bool switched = last.samples && int(first.tid) != last.tid;
  if (switched) before = last;
  // The kernel's table merges samples, so runs of them may overlap in time.
  const uint64_t changes = first.time < before.time ? std::min(before.samples, samples) : switched;
  const bool moved = first.cpu != before.cpu || first.cpu == LW_UNKNOWN_CPU;
  switches += changes;
  if (moved && !after_exit && first.time < before.time + kSoonNs) handovers += changes;
  last = {last_time, samples, int(first.tid), first.cpu};
}

void Line::count(Use& use, uint64_t sample_class, Amount more, uint64_t latency) {
  auto* known = std::ranges::find(classes, sample_class, &ClassCount::sample_class);
  if (known == classes.end()) known = &classes.emplace_back(ClassCount{sample_class});
  known->samples += more.samples;
  known->latency += latency;
  if (sample_class & LW_TRANSFERS) transfers += more.samples;
  amount += more;
  use.amount += more;
  use.uncredited += more;
  use.latency += latency;
  if (sample_class & LW_BIT(LOADS)) use.loads += more.samples;
  if (sample_class & LW_BIT(LOCAL_HITM)) use.local_hitm += more.samples;
  if (sample_class & LW_BIT(REMOTE_HITM)) use.remote_hitm += more.samples;
}

void Line::age() {
  halve(amount);
  transfers /= 2;
  handovers /= 2;
  switches /= 2;
  for (ClassCount& known : classes) {
    known.samples /= 2;
    known.latency /= 2;
  }
  for (Use& use : uses) {
    halve(use.amount);
    halve(use.uncredited);
    use.latency = use.loads ? use.latency / use.loads * (use.loads / 2) : 0;
    use.loads /= 2;
    use.local_hitm /= 2;
    use.remote_hitm /= 2;
    use.traps /= 2;
    use.in_company /= 2;
    use.met_at_bytes /= 2;
  }
  std::erase_if(uses, [](const Use& use) { return !use.amount.samples && !use.traps; });
  briefs.clear();
}

}  // namespace lw
