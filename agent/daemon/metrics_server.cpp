#include "daemon/metrics_server.h"

#include "daemon/listener.h"
#include "exporters/prometheus.h"

namespace lw {
namespace {

constexpr HttpServer::Limits kPortLimits{
    .connections = 16, .request_bytes = 16384, .request_time = 5s, .answer_time = 30s};

}  // namespace

MetricsServer::MetricsServer(Fd listener, WebConfig config)
    : address_(address_of(listener)),
      config_(std::move(config)),
      server_(
          std::move(listener), kPortLimits,
          [this](int) {
            return [this, config = this->config()](const HttpRequest& request) {
              HttpResponse response = answer(request, *config.passwords);
              response.headers.insert(config.headers.begin(), config.headers.end());
              return response;
            };
          },
          [this] { return this->config().tls; }) {}

WebConfig MetricsServer::config() {
  const std::scoped_lock lock(mutex_);
  return config_;
}

void MetricsServer::configure(WebConfig config) {
  const std::scoped_lock lock(mutex_);
  std::swap(config_, config);
}

void MetricsServer::publish(std::shared_ptr<const snapshot::Snapshot> snapshot) {
  auto page = std::make_shared<Page>();
  page->snapshot = std::move(snapshot);
  const std::scoped_lock lock(mutex_);
  page_.swap(page);  // the old one is freed outside the lock
}

HttpResponse MetricsServer::answer(const HttpRequest& request, Passwords& passwords) {
  if (request.path == "/healthz") return HttpResponse::saying(200, "ok\n");
  if (request.path != "/metrics" && request.path != "/readyz") {
    return HttpResponse::saying(404, "linewatch serves /metrics, /healthz and /readyz\n");
  }
  const std::shared_ptr<Page> page = [&] {
    const std::scoped_lock lock(mutex_);
    return page_;
  }();
  if (!page) return HttpResponse::saying(503, "starting\n");
  if (request.path == "/readyz") return HttpResponse::saying(200, "ok\n");

  if (const auto outcome = passwords.check(request.authorization);
      outcome != Passwords::Outcome::right) {
    if (outcome != Passwords::Outcome::wrong)
      return HttpResponse::saying(429, "too many wrong passwords\n");
    HttpResponse refusal = HttpResponse::saying(401, "give a user and a password\n");
    refusal.headers["WWW-Authenticate"] = "Basic realm=\"linewatch\"";
    return refusal;
  }
  std::call_once(page->rendered,
                 [&] { page->text = render_prometheus(*std::exchange(page->snapshot, {})); });
  return {200, {page, &page->text}, "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace lw
