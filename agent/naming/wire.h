#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "naming/names.h"
#include "process/place.h"

// What the agent and its naming child say to each other, over a SOCK_SEQPACKET socket. The agent
// sends a Request; the child sends Notes until one is the answer, and gets a Grant for each need.
namespace lw::naming {

inline constexpr int kChildSocket = 3;
inline constexpr const char* kChildFlag = "--naming-child";
inline constexpr const char* kDownloadFlag = "--naming-download";

inline constexpr size_t kMaxCodeRanges = 2048;
inline constexpr size_t kMaxStackBytes = 16 << 10;
inline constexpr size_t kMaxText = 1024;
inline constexpr size_t kMaxCallers = 16;
inline constexpr size_t kMaxHints = 8;

// A file's number within one request.
using FileId = int32_t;
inline constexpr FileId kNoFile = -1;

struct CodeRange {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  FileId file = kNoFile;
};

// A Question, with numbers for its files.
struct Request {
  FileId program = kNoFile;
  FileId code_file = kNoFile;
  uint64_t code_offset = 0;
  Region region = Region::unknown;
  FileId data_file = kNoFile;
  uint64_t data_offset = 0;
  uint64_t address = 0;
  uint32_t size = 0;
  int64_t tls_offset = 0;  // 0 if there is none
  std::array<uint64_t, 17> registers{};
  std::string stack;
  std::vector<CodeRange> code;  // empty without a stack
  bool code_only = false;
  std::vector<std::string> symbols;
};

struct Note {
  enum class Kind : uint8_t {
    ready,  // confined, or `text` says why not
    answer,
    reading,  // `file` is to blame if the child dies now
    need_mapped,
    need_debug_file,  // at the path `text`
    need_download,    // of the build id `text`
    need_kallsyms,
    need_perf_map,
  };
  Kind kind = Kind::ready;
  FileId file = kNoFile;
  std::string text;
  Names names;
};

// Comes with a descriptor, unless the need is refused.
struct Grant {
  std::string path;
  std::string build_id;      // that the file must have, if any
  uint8_t symbols_only = 0;  // its debug information has killed a child before
};

// For Request, Note and Grant. Decoding takes any bytes.
template <typename Message>
std::string encode(Message message);
template <typename Message>
std::optional<Message> decode(std::string_view bytes);

// Cuts names to their limits and replaces control characters.
void tame(Names& names);
std::string tamed(std::string text);

}  // namespace lw::naming
