#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <new>
#include <type_traits>
#include <vector>

namespace lw::recording {

// Puts large arrays on huge pages. On small ones, page faults take a third of a report's time.
template <typename T>
struct HugeAllocator {
  using value_type = T;
  static constexpr size_t kHugePage = 2 << 20;

  HugeAllocator() = default;
  template <typename Other>
  explicit HugeAllocator(const HugeAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) {
    if (count * sizeof(T) < kHugePage / 2) return std::allocator<T>().allocate(count);
    const size_t size = (count * sizeof(T) + kHugePage - 1) / kHugePage * kHugePage;
    void* start = ::operator new(size, std::align_val_t(kHugePage));
    ::madvise(start, size, MADV_HUGEPAGE);
    return static_cast<T*>(start);
  }
  void deallocate(T* start, size_t count) {
    if (count * sizeof(T) < kHugePage / 2) return std::allocator<T>().deallocate(start, count);
    ::operator delete(start, std::align_val_t(kHugePage));
  }
  bool operator==(const HugeAllocator&) const = default;
};

template <typename T>
using Array = std::vector<T, HugeAllocator<T>>;

struct Nothing {};

// Numbers keys from 0 in the order in which they come, so that a sample can name one in 4 bytes.
// A key is a few 8-byte words without padding.
template <typename Key, typename Value = Nothing>
class Index {
 public:
  struct Entry {
    Key key;
    [[no_unique_address]] Value value{};
  };

  // The key's number. A new one gets a default value.
  [[gnu::always_inline]] uint32_t add(const Key& key) { return add(key, hash(key)); }
  [[gnu::always_inline]] uint32_t add(const Key& key, uint64_t hash) {
    size_t slot = hash >> shift_;
    for (; slots_[slot] != kFree; slot = (slot + 1) & (slots_.size() - 1)) {
      if (equal(entries_[slots_[slot]].key, key)) [[likely]] {
        return slots_[slot];
      }
    }
    return insert(key, slot);
  }
  // Calls `fill` with the value if the key is new.
  uint32_t add_once(const Key& key, auto fill) {
    const size_t before = size();
    const uint32_t number = add(key);
    if (number == before) fill(entries_.back().value);
    return number;
  }

  // For a batch of keys, these let the cache misses overlap: all slots first, then all entries.
  [[nodiscard]] uint64_t hash(const Key& key) const {
    uint64_t hash = seed_;
#pragma GCC unroll 4
    for (const uint64_t word : std::bit_cast<Words>(key)) {
      const auto product = __uint128_t(hash ^ word) * 0x9e3779b97f4a7c15;
      hash = uint64_t(product) ^ uint64_t(product >> 64);
    }
    return hash * 0xd6e8feb86659fd93;
  }
  void prefetch_slot(uint64_t hash) const { __builtin_prefetch(&slots_[hash >> shift_]); }
  void prefetch_entry(uint64_t hash) const {
    if (const uint32_t number = slots_[hash >> shift_]; number != kFree) {
      __builtin_prefetch(&entries_[number].key);
      __builtin_prefetch(reinterpret_cast<const char*>(&entries_[number] + 1) - 1);
    }
  }

  Entry& operator[](size_t number) { return entries_[number]; }
  const Entry& operator[](size_t number) const { return entries_[number]; }
  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }

 private:
  static_assert(std::has_unique_object_representations_v<Key>);
  using Words = std::array<uint64_t, sizeof(Key) / 8>;
  static constexpr uint32_t kFree = -1;

  static bool equal(const Key& a, const Key& b) {
    uint64_t difference = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < sizeof(Key) / 8; ++i) {
      difference |= std::bit_cast<Words>(a)[i] ^ std::bit_cast<Words>(b)[i];
    }
    return !difference;
  }

  [[gnu::noinline]] uint32_t insert(Key key, size_t slot) {
    slots_[slot] = entries_.size();
    entries_.push_back({key});
    // A collision costs a mispredicted branch, so a table that is small is kept nearly empty.
    if (entries_.size() * (slots_.size() < 65536 ? 16 : 3) > slots_.size()) grow();
    return entries_.size() - 1;
  }

  void grow() {
    slots_.assign(slots_.size() * 4, kFree);
    shift_ -= 2;
    for (size_t number = 0; number < entries_.size(); ++number) {
      size_t slot = hash(entries_[number].key) >> shift_;
      while (slots_[slot] != kFree) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = number;
    }
  }

  Array<uint32_t> slots_ = Array<uint32_t>(256, kFree);
  Array<Entry> entries_;
  unsigned shift_ = 64 - 8;
  // It differs from run to run, so that no file can be made to collide.
  uint64_t seed_ = reinterpret_cast<uintptr_t>(slots_.data());
};

}  // namespace lw::recording
