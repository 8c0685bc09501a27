// True sharing: two threads retain and release one object. The twin gives each a copy.
#include <atomic>
#include <thread>

#include "workload.h"

class Counted {
 public:
  void retain() { references.fetch_add(1, std::memory_order_relaxed); }
  bool release() { return references.fetch_sub(1, std::memory_order_acq_rel) == 1; }

 private:
  std::atomic<int> references{1};
};

struct alignas(64) Texture : Counted {
  char texels[256] = {};
};

static void draw(int cpu, Texture* texture, uint64_t& total) {
  pin(cpu);
  uint64_t sprites = 0;
  for (; running(); sprites++) {
    texture->retain();
    require(!texture->release(), "the owner still holds a reference");
  }
  total = sprites;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  auto* textures = new Texture[SHARDS];
  uint64_t background = 0;
  uint64_t foreground = 0;
  std::thread painter(draw, 1, &textures[SHARDS - 1], std::ref(background));
  draw(0, &textures[0], foreground);
  painter.join();
  const bool last = textures[0].release();
  delete[] textures;
  return finish(background + foreground, last);
}
