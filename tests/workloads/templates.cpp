// A class template in a namespace, whose busy fields lie in its second line.
#include <atomic>
#include <thread>

#include "workload.h"

namespace media {

struct Packet {
  char payload[40];
};

template <typename Item>
struct alignas(64) Stage {
  void accept() { accepted.fetch_add(sizeof(Item), std::memory_order_release); }

  void retire() {
    uint64_t seen = retired.load(std::memory_order_relaxed);
    while (!retired.compare_exchange_weak(seen, seen + sizeof(Item))) {
    }
  }

  Item spare[2] = {};
  std::atomic<uint64_t> accepted{0};
  APART std::atomic<uint64_t> retired{0};
};

template <auto step, typename Target>
void repeat(int cpu, Target& target, uint64_t& total) {
  pin(cpu);
  uint64_t steps = 0;
  for (; running(); steps++) (target.*step)();
  total = steps;
}

}  // namespace media

int main(int argc, char** argv) {
  using Decoder = media::Stage<media::Packet>;
  begin(argc, argv);
  auto* decoder = new Decoder;
  uint64_t steps[2];
  std::thread back([&] { media::repeat<&Decoder::retire>(1, *decoder, steps[1]); });
  media::repeat<&Decoder::accept>(0, *decoder, steps[0]);
  back.join();
  const uint64_t items = (decoder->accepted + decoder->retired) / sizeof(media::Packet);
  delete decoder;
  return finish(items, items == steps[0] + steps[1]);
}
