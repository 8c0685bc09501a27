#include "recording/log.h"

namespace lw::recording {

void Log::rewind(bool exact) {
  exact_ = exact;
  for (const std::span<Sample> chunk : chunks_) {
    for (size_t at = 0; at < chunk.size(); at += kBlock) {
      Block block{chunk.subspan(at, std::min(kBlock, chunk.size() - at)), UINT64_MAX, 0, true};
      for (const Sample& sample : block.samples) {
        block.sorted &= sample.time >= block.latest;
        block.earliest = std::min(block.earliest, sample.time);
        block.latest = std::max(block.latest, sample.time);
      }
      earliest_ = std::min(earliest_, block.earliest);
      latest_ = std::max(latest_, block.latest);
      heap_.push_back(block);
    }
  }
  std::ranges::make_heap(heap_, std::greater(), &Block::earliest);
}

void Log::take_before(uint64_t time, const Visitor& take) {
  while (!heap_.empty() && heap_[0].earliest < time) {
    std::ranges::pop_heap(heap_, std::greater(), &Block::earliest);
    Block& block = heap_.back();
    const uint64_t last =
        exact_ && heap_.size() > 1 ? std::min(time - 1, heap_[0].earliest) : time - 1;
    if (!block.sorted && (exact_ || block.latest > last)) {
      std::ranges::stable_sort(block.samples, {}, &Sample::time);
      block.sorted = true;
    }
    if (block.latest <= last) {
      take(block.samples);
      heap_.pop_back();
      continue;
    }
    const auto rest = std::ranges::find_if(
        block.samples, [&](const Sample& sample) { return sample.time > last; });
    take({block.samples.begin(), rest});
    block.samples = {rest, block.samples.end()};
    block.earliest = rest->time;
    std::ranges::push_heap(heap_, std::greater(), &Block::earliest);
  }
}

}  // namespace lw::recording
