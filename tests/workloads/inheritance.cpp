// Each of a class's two bases is used by one thread, and they meet in the derived object.
#include <atomic>
#include <thread>

#include "workload.h"

class Reader {
 public:
  void read(uint64_t bytes) { bytes_read.fetch_add(bytes); }
  uint64_t position() const { return bytes_read; }

 private:
  std::atomic<uint64_t> bytes_read{0};
};

class APART Writer {
 public:
  void write(uint64_t bytes) { bytes_written.fetch_add(bytes); }
  uint64_t size() const { return bytes_written; }

 private:
  std::atomic<uint64_t> bytes_written{0};
};

class alignas(64) Channel : public Reader, public Writer {};

int main(int argc, char** argv) {
  begin(argc, argv);
  auto* channel = new Channel;
  uint64_t writes = 0;
  std::thread writer([channel, &writes] {
    pin(1);
    uint64_t count = 0;
    for (; running(); count++) channel->write(16);
    writes = count;
  });
  pin(0);
  uint64_t reads = 0;
  for (; running(); reads++) channel->read(8);
  writer.join();
  const bool correct = channel->position() == 8 * reads && channel->size() == 16 * writes;
  delete channel;
  return finish(reads + writes, correct);
}
