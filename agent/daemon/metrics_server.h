#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "daemon/http.h"
#include "daemon/web_config.h"
#include "snapshot/snapshot.h"

namespace lw {

// Answers /metrics, /healthz and /readyz.
class MetricsServer {
 public:
  explicit MetricsServer(Fd listener, WebConfig config = {});

  // The numeric address and the port in use.
  [[nodiscard]] const std::string& address() const { return address_; }

  // For any thread. It never waits for a scrape.
  void publish(std::shared_ptr<const snapshot::Snapshot> snapshot);
  // For the connections to come.
  void configure(WebConfig config);

 private:
  // A snapshot, rendered by the first scrape that wants it.
  struct Page {
    std::shared_ptr<const snapshot::Snapshot> snapshot;
    std::once_flag rendered;
    std::string text;
  };

  WebConfig config();
  HttpResponse answer(const HttpRequest& request, Passwords& passwords);

  std::string address_;
  std::mutex mutex_;
  std::shared_ptr<Page> page_;
  WebConfig config_;
  HttpServer server_;  // last, so that its threads have ended before the rest goes
};

}  // namespace lw
