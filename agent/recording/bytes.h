#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "sys/result.h"

namespace lw::recording {

using Bytes = std::span<const std::byte>;

// `swapped` is for a file from a machine of the other byte order.
template <typename T>
T load(const std::byte* from, bool swapped) {
  T value;
  std::memcpy(&value, from, sizeof(value));
  if (!swapped) [[likely]] {
    return value;
  }
  return T(__builtin_bswap64(value) >> (64 - 8 * sizeof(T)));
}

// Takes values off the front of some bytes. Past the end it gives zeros, and remembers.
class Cursor {
 public:
  Cursor(Bytes bytes, bool swapped) : rest_(bytes), swapped_(swapped) {}

  Bytes take(uint64_t count, uint64_t each = 1) {
    uint64_t size = 0;
    overrun_ |= __builtin_mul_overflow(count, each, &size) || size > rest_.size();
    if (overrun_) return rest_ = {};
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }
  uint16_t u16() { return number<uint16_t>(); }
  uint32_t u32() { return number<uint32_t>(); }
  uint64_t u64() { return number<uint64_t>(); }
  // Up to the first zero of a field of this size.
  std::string text(uint64_t size) {
    const Bytes field = take(size);
    const std::string_view whole(reinterpret_cast<const char*>(field.data()), field.size());
    return std::string(whole.substr(0, whole.find('\0')));
  }
  std::string counted_text() { return text(u32()); }

  [[nodiscard]] size_t left() const { return rest_.size(); }
  [[nodiscard]] bool good() const { return !overrun_; }

 private:
  template <typename T>
  T number() {
    const Bytes field = take(sizeof(T));
    return field.empty() ? 0 : load<T>(field.data(), swapped_);
  }

  Bytes rest_;
  bool swapped_;
  bool overrun_ = false;
};

// The records that perf adds to those of the kernel.
enum RecordType : uint32_t {
  kFirstOfPerf = 64,
  kAttr = 64,
  kTracingData = 66,
  kBuildId = 67,
  kAuxInfo = 70,
  kAuxTrace = 71,
  kTimeConversion = 79,
  kFeature = 80,
  kCompressed = 81,
  kCompressed2 = 83,
  kBeyondAnyType = 256,
};

// A record with its 8-byte header. Empty at the end.
struct Record {
  Bytes bytes;
  uint32_t type = 0;
  uint16_t misc = 0;

  [[nodiscard]] Bytes body() const { return bytes.subspan(8); }
};

}  // namespace lw::recording
