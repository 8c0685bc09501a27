// A receiver and a transmitter visit 1,000 connections at random: no one line is hot.
#include <atomic>
#include <thread>
#include <vector>

#include "workload.h"

constexpr size_t kConnections = 1000;

class alignas(64) Connection {
 public:
  void received(uint64_t bytes) { bytes_in += bytes; }
  void transmitted(uint64_t bytes) { bytes_out += bytes; }
  uint64_t bytes() const { return bytes_in + bytes_out; }

 private:
  std::atomic<uint64_t> bytes_in{0};
  APART std::atomic<uint64_t> bytes_out{0};
};

template <typename Visit>
uint64_t poll(int cpu, Connection* const* connections, Visit visit) {
  pin(cpu);
  uint64_t packets = 0;
  for (uint64_t random = cpu; running(); packets++) {
    random = churn(random, 1);
    visit(*connections[(random >> 32) % kConnections]);
  }
  return packets;
}

int main(int argc, char** argv) {
  begin(argc, argv);
  std::vector<Connection*> connections(kConnections);
  for (auto& connection : connections) connection = new Connection;
  uint64_t in = 0;
  std::thread receiver(
      [&] { in = poll(1, connections.data(), [](Connection& peer) { peer.received(100); }); });
  const uint64_t out = poll(0, connections.data(), [](Connection& peer) { peer.transmitted(100); });
  receiver.join();
  uint64_t bytes = 0;
  for (const Connection* connection : connections) {
    bytes += connection->bytes();
    delete connection;
  }
  return finish(in + out, bytes == 100 * (in + out));
}
