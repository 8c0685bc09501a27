// Ways in which C++ reaches a field. See expect_marked_names for the marks.
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

// Rust's library has this name too.
namespace core {

struct Counter {
  volatile long value;
};

struct Traffic {
  Counter in;
  Counter out;
  std::pair<long, volatile long> range;
};

APART void count(Traffic& traffic) {
  traffic.out.value = 1;     //= Traffic.out.value
  traffic.range.second = 2;  //= Traffic.range.second
}

}  // namespace core

namespace shop {

char* next_block;

template <typename T>
struct Arena {
  using value_type = T;
  Arena() = default;
  template <typename Other>
  Arena(const Arena<Other>& /*other*/) {}
  T* allocate(size_t /*count*/) { return reinterpret_cast<T*>(next_block += 1024); }
  void deallocate(T* /*block*/, size_t /*count*/) {}
};

struct Stats {
  std::atomic<long> hits;
  std::atomic<int> misses;
  volatile long plain;
};

struct Named {
  virtual void touch() {}
  volatile long serial;
};

struct Sized {
  volatile long size;
};

struct Item : Named, Sized {
  void touch() override;
  volatile int price;
};

template <typename T, int kCount>
struct Ring {
  APART void push(T value) {
    slots[head % kCount] = value;  //= Ring<char, 8>.slots[]
    head = head + 1;               //= Ring<char, 8>.head
  }
  volatile unsigned head;
  volatile T slots[kCount];
};

class SpinLock {
 public:
  APART void lock() { held_.exchange(true); }

 private:
  std::atomic<bool> held_;
};

struct Store {
  long id;
  std::mutex mutex;
  SpinLock spin;
  std::array<std::atomic<long>, 4> shelves;
  std::array<int, 4> gauges;
  std::unique_ptr<Stats> owned;
  std::shared_ptr<Stats> shared;
  std::vector<Stats, Arena<Stats>> each = std::vector<Stats, Arena<Stats>>(3);
  std::vector<long, Arena<long>> totals = std::vector<long, Arena<long>>(3);
};

APART void Item::touch() {
  serial = 1;  //= Item.serial
  size = 2;    //= Item.size
  price = 3;   //= Item.price
}

APART void atomics(Stats& stats) {
  stats.hits.fetch_add(1);  //= Stats.hits
  ++stats.misses;           //~ Stats.misses
  stats.hits = 5;           //~ Stats.hits
}

APART void through_library_types(Store& store, size_t index) {
  store.owned->plain = 1;       //= Stats.plain
  store.shared->plain = 2;      //= Stats.plain
  store.each[index].plain = 3;  //= Stats.plain
  store.each[index].misses++;   //~ Stats.misses
  store.shelves[2]++;           //~ Store.shelves[2]
  store.totals[index] = 4;      //= Store.totals[]
  store.gauges[index] = 1;      //= Store.gauges[]
  for (Stats& stats : store.each) {
    stats.plain = 5;  //= Stats.plain
  }
}

APART void locks(Store* store) {
  store->mutex.lock();  //~ Store.mutex | pthread_mutex_t
  store->spin.lock();   //~ Store.spin | SpinLock.held_
  __asm__ volatile("");
}

template <typename Work>
APART void call(const Work& work) {
  work();
}

APART void lambdas(Stats* stats, volatile long& total) {
  call([stats] {
    stats->plain = 6;  //= Stats.plain
  });
  call([&total] {
    total = 7;  //= total
  });
}

}  // namespace shop

extern "C" void run(char* memory, void (*start)()) {
  using namespace shop;
  next_block = memory + 8192;
  auto* store = new (memory) Store;
  store->owned.reset(new (memory + 1024) Stats);
  store->shared = std::allocate_shared<Stats>(Arena<Stats>());
  Named* volatile item = new (memory + 2048) Item;
  start();
  item->touch();
  reinterpret_cast<Ring<char, 8>*>(memory + 3072)->push('a');
  atomics(*reinterpret_cast<Stats*>(memory + 4096));
  through_library_types(*store, store->id + 1);
  core::count(*reinterpret_cast<core::Traffic*>(memory + 6144));
  locks(store);
  lambdas(reinterpret_cast<Stats*>(memory + 4096), *reinterpret_cast<long*>(memory + 5120));
}
