#pragma once

#include <memory>
#include <string>

#include "snapshot/snapshot.h"
#include "sys/result.h"

namespace lw {

// Answers /metrics, /healthz and /readyz on threads of its own, which block every signal and
// sleep while nobody is connected.
class MetricsServer {
 public:
  // `listen` is HOST:PORT, [IPV6]:PORT or :PORT for every interface. Port 0 picks a free one.
  static Result<std::unique_ptr<MetricsServer>> start(const std::string& listen);
  // Cuts open connections short.
  ~MetricsServer();

  // The numeric address and the port in use.
  [[nodiscard]] std::string address() const;

  // For any thread. It never waits for a scrape.
  void publish(std::shared_ptr<const snapshot::Snapshot> snapshot);

 private:
  class Engine;
  explicit MetricsServer(std::unique_ptr<Engine> engine);

  std::unique_ptr<Engine> engine_;
};

}  // namespace lw
