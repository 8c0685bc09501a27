#pragma once

#include <functional>
#include <span>

#include "recording/index.h"

namespace lw::recording {

// A sample as it is kept. The replay turns what the file says into what it means.
struct Sample {
  struct Place {
    uint32_t line;
    uint32_t area;
  };
  static constexpr uint32_t kNoLine = -1;

  union {
    uint64_t time;
    Place place;  // after the replay
  };
  uint64_t address;
  uint32_t latency;
  uint32_t period;  // its low half
  uint32_t what;    // an Act; after the replay, a Deed
  uint32_t who;     // a Task; after the replay, an Actor
};

// All memory samples of a recording. Its records come in the order in which perf drained its
// buffers, so none can be interpreted before the last has been read.
class Log {
 public:
  static constexpr size_t kMaxSamples = 500'000'000;
  using Visitor = std::function<void(std::span<Sample>)>;

  void add(const Sample& sample) {
    if (size_++ % kChunk == 0) chunks_.emplace_back().reserve(kChunk);
    chunks_.back().push_back(sample);
  }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] std::vector<Array<Sample>>& chunks() { return chunks_; }
  [[nodiscard]] const std::vector<Array<Sample>>& chunks() const { return chunks_; }

  // Readies the samples for `take_before`, which with `exact` gives them in the order of time.
  void rewind(bool exact);
  // Passes, in pieces, the samples before this time that have not been passed yet.
  void take_before(uint64_t time, const Visitor& take);

  [[nodiscard]] uint64_t duration() const { return size_ ? latest_ - earliest_ : 0; }

 private:
  static constexpr size_t kChunk = 65536;
  static constexpr size_t kBlock = 2048;

  // It is sorted only if it has to be split.
  struct Block {
    std::span<Sample> samples;
    uint64_t earliest = 0;
    uint64_t latest = 0;
    bool sorted = false;
  };

  std::vector<Array<Sample>> chunks_;
  size_t size_ = 0;
  std::vector<Block> heap_;
  bool exact_ = false;
  uint64_t earliest_ = UINT64_MAX;
  uint64_t latest_ = 0;
};

}  // namespace lw::recording
