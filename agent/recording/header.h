#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <vector>

#include "recording/input.h"
#include "recording/layout.h"

namespace lw::recording {

// What a recording says of its events and its machine. A file has it around its records; a pipe
// has it in records of its own.
struct Header {
  static constexpr const char* kKernel = "[kernel.kallsyms]";  // its name among the files
  static constexpr size_t kMaxAttrs = 65536;
  static constexpr size_t kMaxIds = 4 << 20;

  bool swapped = false;
  bool piped = false;
  bool unfinished = false;    // perf was killed before it wrote the size of the data
  bool truncated = false;     // the file ends before its data does
  bool in_directory = false;  // most records are in data.0, data.1 and so on

  std::vector<Layout> layouts;                        // one for each attribute
  absl::flat_hash_map<uint64_t, uint32_t> layout_of;  // by id
  std::vector<std::string> event_names;               // parallel to the layouts, where known

  std::string arch;
  std::string cpuid;
  std::vector<int> nodes;  // by CPU; -1 where unknown
  std::map<uint32_t, std::string> pmu_names;
  std::map<std::string, std::string> build_ids;  // by path, in hexadecimal
  std::vector<std::string> warnings;

  [[nodiscard]] std::string event_name(size_t layout) const;

  // These return false if the bytes make no sense.
  bool add_attr(Bytes attr, Bytes ids);
  bool add_build_id(Cursor& record);
  bool add_feature(uint64_t feature, Bytes bytes);
};

// Leaves the input at the first record, and confined to the records.
Result<Header> read_header(Input& input);

}  // namespace lw::recording
