#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "naming/child/binary.h"
#include "naming/child/symbol_list.h"
#include "naming/child/unwind.h"
#include "naming/wire.h"

namespace lw::naming {

// Answers requests, and keeps the files that it has read for the next.
class Answerer {
 public:
  Names answer(const Request& request);

  // Whether it holds so many files that the process should make way for a new one.
  [[nodiscard]] bool full() const;

 private:
  // Device, inode, size and the time of the last change.
  using Stamp = std::tuple<uint64_t, uint64_t, int64_t, int64_t, int64_t>;

  static Stamp stamp_of(const Fd& file);
  Binary* binary(FileId file);
  const SymbolList& kernel_symbols();
  void name_code_without_file(uint64_t address);
  void find_symbols(const Request& request);
  void name_data_by_address(const Request& request);
  void name_data_by_code(const Request& request, Binary& code, uint64_t address,
                         std::vector<Activation>& stack);
  void hint(std::string text);
  void hint_if_no_debug_info(Binary& binary);

  std::map<Stamp, std::unique_ptr<Binary>> binaries_;
  std::optional<SymbolList> kernel_;
  Stamp jit_stamp_;
  SymbolList jit_;

  // For the current request.
  std::map<FileId, Binary*> by_id_;
  Names names_;
};

}  // namespace lw::naming
