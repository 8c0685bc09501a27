#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// The packets that Arm's Statistical Profiling Extension writes.
namespace lw::spe {

// The bits of an events packet.
enum EventBit : uint64_t {
  kL1Access = 1 << 2,
  kL1Refill = 1 << 3,
  kTlbAccess = 1 << 4,
  kTlbWalk = 1 << 5,
  kLastLevelAccess = 1 << 8,
  kLastLevelMiss = 1 << 9,
  kRemote = 1 << 10,
  kL2Access = 1 << 19,
  kL2Miss = 1 << 20,
  kModified = 1 << 21,
  kJustFetched = 1 << 22,
  kSnooped = 1 << 23,
};

// One sampled operation.
struct Operation {
  enum Kind : uint8_t { other, load, store };

  uint64_t pc = 0;
  uint64_t address = 0;  // virtual, without its tag
  uint64_t events = 0;
  std::optional<uint64_t> timestamp;  // of the system counter
  std::optional<uint32_t> context;    // the thread's id, where the kernel puts it there
  std::optional<uint16_t> source;     // each design of core has its own codes
  uint32_t latency = 0;               // from dispatch to completion, in cycles
  Kind kind = other;
  bool atomic = false;
};

// Turns one stretch of a trace into operations. It takes any bytes, in pieces of any size.
class Decoder {
 public:
  // Appends the operations that these bytes complete.
  void feed(std::span<const std::byte> bytes, std::vector<Operation>& operations);
  // What comes next does not continue what came before.
  void end_stretch();

  // Records that were dropped, as they were cut short or held something that is no packet.
  [[nodiscard]] uint64_t damaged() const { return damaged_; }

 private:
  void take_header(uint8_t header, std::vector<Operation>& operations);
  void take_packet(std::vector<Operation>& operations);
  void take_address();
  void close(std::vector<Operation>* operations);

  Operation operation_;
  bool open_ = false;
  bool has_pc_ = false;
  bool spoiled_ = false;

  uint64_t position_ = 0;
  uint8_t prefix_ = 0;  // the first byte of a two-byte header
  uint8_t header_ = 0;
  unsigned index_ = 0;
  unsigned size_ = 0;  // of the payload
  unsigned have_ = 0;
  uint64_t payload_ = 0;
  uint64_t damaged_ = 0;
};

}  // namespace lw::spe
