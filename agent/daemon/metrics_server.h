#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "daemon/http.h"
#include "snapshot/snapshot.h"

namespace lw {

// Answers /metrics, /healthz and /readyz.
class MetricsServer {
 public:
  // `listen` is as for open_listener.
  static Result<std::unique_ptr<MetricsServer>> start(const std::string& listen);

  // The numeric address and the port in use.
  [[nodiscard]] const std::string& address() const { return address_; }

  // For any thread. It never waits for a scrape.
  void publish(std::shared_ptr<const snapshot::Snapshot> snapshot);

 private:
  // A snapshot, rendered by the first scrape that wants it.
  struct Page {
    std::shared_ptr<const snapshot::Snapshot> snapshot;
    std::once_flag rendered;
    std::string text;
  };

  explicit MetricsServer(Fd listener);
  HttpResponse answer(const HttpRequest& request);

  std::string address_;
  std::mutex mutex_;
  std::shared_ptr<Page> page_;
  HttpServer server_;  // last, so that its threads have ended before the rest goes
};

}  // namespace lw
