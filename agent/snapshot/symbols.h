#pragma once

#include <absl/container/flat_hash_map.h>

#include <future>
#include <optional>
#include <string>
#include <vector>

#include "naming/namer.h"
#include "process/tracker.h"
#include "sys/clock.h"

namespace lw {

// Tells which of some globals an address is in. Each file is searched once, by the namer.
class SymbolFinder {
 public:
  SymbolFinder(Namer& namer, std::vector<std::string> symbols)
      : namer_(namer), symbols_(std::move(symbols)), seen_(symbols_.size()) {}

  // One more than the symbol's index, or 0 for none. Nothing until `collect` has the file's answer.
  std::optional<size_t> find(const Process& process, uint64_t address);
  // Takes in the answers that come by the deadline. Returns whether none is left to wait for.
  bool collect(Time deadline = {});

  // A sentence for each symbol that no file has had so far.
  void add_notes(std::vector<std::string>& notes) const;

 private:
  Namer& namer_;
  std::vector<std::string> symbols_;
  std::vector<bool> seen_;
  // A null file is the kernel.
  absl::flat_hash_map<FileRef, std::shared_future<Names>> asked_;
  absl::flat_hash_map<FileRef, std::vector<Extent>> known_;
};

}  // namespace lw
