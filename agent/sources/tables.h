#pragma once

#include <span>
#include <vector>

#include "bpf/config.h"
#include "sources/batch.h"

namespace lw {

// Empties the tables in which the kernel counts hardware samples, while it goes on counting.
class TableReader {
 public:
  // Two tables for each CPU. Samples weigh their latency times their period, or else one each.
  TableReader(std::span<lw_cpu> cpus, std::span<lw_table> tables, bool by_latency)
      : cpus_(cpus), tables_(tables), by_latency_(by_latency), retired_(cpus.size()) {}

  void drain(Batch& batch, Fates& fates);

 private:
  struct Decoded {
    std::array<uint8_t, LW_CODE_BYTES> code{};
    std::optional<lw_op> op;
    decode::Shape shape;
  };

  const decode::Shape& shape_of(const lw_entry& entry);
  void take(lw_table& table, Batch& batch, Fates& fates);

  std::span<lw_cpu> cpus_;
  std::span<lw_table> tables_;
  bool by_latency_;
  std::vector<bool> retired_;  // by CPU: its inactive table is still to be read
  std::vector<Decoded> decoded_ = std::vector<Decoded>(1024);
};

}  // namespace lw
