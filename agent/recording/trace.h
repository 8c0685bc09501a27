#pragma once

#include <map>
#include <set>

#include "process/task_change.h"
#include "recording/contents.h"
#include "recording/stream.h"
#include "spe/cores.h"
#include "spe/schedule.h"

namespace lw::recording {

// Turns a recording's Arm SPE trace into samples. Traces of other kinds are skipped.
class Trace {
 public:
  explicit Trace(Contents& contents) : contents_(contents) {}

  // These ignore the records that say nothing of a trace. The kernel's come without trailers.
  void take_kernels(const Record& record, const Trailer& trailer, uint64_t time);
  void take_perfs(const Record& record);
  // An AUXTRACE record and the bytes that follow it. `now` is for operations without a time.
  Result<> take_data(Stream& stream, const Record& record, uint64_t now);
  // Gives each sample its thread.
  void finish();

 private:
  // From the system counter to perf's clock.
  struct Conversion {
    uint64_t shift = 0;
    uint64_t factor = 0;
    uint64_t zero = 0;
    uint64_t base = 0;
    uint64_t mask = UINT64_MAX;
  };
  // One CPU's or one thread's.
  struct Buffer {
    spe::Decoder decoder;
    uint64_t offset = 0;
  };

  void take_info(Cursor body);
  void add_samples(uint32_t cpu, uint32_t tid, uint64_t now);

  Contents& contents_;
  std::optional<uint64_t> pmu_type_;
  std::map<uint32_t, spe::Core> cores_;  // by CPU, where the recording tells them apart
  Conversion conversion_;
  std::map<uint32_t, Buffer> buffers_;
  std::set<std::pair<uint32_t, uint64_t>> cuts_;  // where a CPU's hardware broke off a record
  std::vector<spe::Operation> operations_;
  spe::Schedule schedule_;
  std::optional<uint32_t> first_thread_;  // of the command that was recorded
  bool unknown_core_ = false;
};

}  // namespace lw::recording
