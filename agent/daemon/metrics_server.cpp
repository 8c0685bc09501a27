#include "daemon/metrics_server.h"

#include "daemon/listener.h"
#include "exporters/prometheus.h"

namespace lw {
namespace {

constexpr HttpServer::Limits kLimits{
    .connections = 16, .request_bytes = 16384, .request_time = 5s, .answer_time = 30s};

}  // namespace

Result<std::unique_ptr<MetricsServer>> MetricsServer::start(const std::string& listen) {
  return std::unique_ptr<MetricsServer>(new MetricsServer(LW_TRY(open_listener(listen))));
}

MetricsServer::MetricsServer(Fd listener)
    : address_(address_of(listener)), server_(std::move(listener), kLimits, [this](int) {
        return [this](const HttpRequest& request) { return answer(request); };
      }) {}

void MetricsServer::publish(std::shared_ptr<const snapshot::Snapshot> snapshot) {
  auto page = std::make_shared<Page>();
  page->snapshot = std::move(snapshot);
  const std::scoped_lock lock(mutex_);
  page_.swap(page);  // the old one is freed outside the lock
}

HttpResponse MetricsServer::answer(const HttpRequest& request) {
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

  std::call_once(page->rendered,
                 [&] { page->text = render_prometheus(*std::exchange(page->snapshot, {})); });
  return {200, {page, &page->text}, "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace lw
