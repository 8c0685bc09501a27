#include "daemon/agent.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <set>

#include "daemon/http.h"
#include "exporters/untrusted.h"
#include "pipeline/pipeline.h"
#include "sys/usage.h"
#include "sys/waiter.h"

namespace lw {
namespace {

constexpr Duration kPublishing = 1s;
constexpr Duration kRetrying = 30s;

class Agent {
 public:
  Agent(Options options, MetricsServer& server) : options_(std::move(options)), server_(server) {
    options_.always_on = true;
    log_.set_pattern("%Y-%m-%dT%H:%M:%SZ %l: %v", spdlog::pattern_time_type::utc);
  }

  Result<> run(Waiter& waiter) {
    do {
      if (!pipeline_ && retries_.due(Clock::now())) LW_TRY(start_sampling());
      say_once(spdlog::level::info, "metrics are at http://" + server_.address() + "/metrics");
      publish();
      const Time next = Clock::now() + kPublishing;
      pipeline_ ? pipeline_->run_until(next, waiter.fd()) : waiter.wait_until(next);
    } while (!told_to_stop(waiter));
    return {};
  }

 private:
  static bool told_to_stop(Waiter& waiter) {
    const auto signal = waiter.next_signal();
    return signal && signal->ssi_signo != SIGHUP && signal->ssi_signo != SIGPIPE;
  }

  void say_once(spdlog::level::level_enum level, const std::string& text) {
    if (said_.insert(text).second) log_.log(level, std::string_view(harmless(text)));
  }

  Result<> start_sampling() {
    tried_.clear();
    auto started = Pipeline::start(options_, tried_);
    if (!started && started.error().usage) return started.error();
    if (!started) {
      say_once(spdlog::level::err, "not sampling: " + started.error().text());
      return {};
    }
    pipeline_ = std::move(*started);
    for (const snapshot::SourceStatus& status : tried_) {
      say_once(spdlog::level::info, status.up
                                        ? "sampling with the source " + status.source
                                        : "passed over " + status.source + ": " + status.detail);
    }
    return {};
  }

  void publish() {
    auto latest = std::make_shared<snapshot::Snapshot>(
        pipeline_ ? pipeline_->counters() : snapshot::Snapshot{.sources = tried_});
    for (const std::string& note : latest->notes) say_once(spdlog::level::warn, note);
    latest->agent.cpu_seconds = to_seconds(process_cpu_time());
    latest->agent.resident_bytes = resident_bytes();
    latest->agent.kernel_rate_limit =
        read_number(options_.roots.proc + "/sys/kernel/perf_event_max_sample_rate");
    server_.publish(std::move(latest));
  }

  Options options_;
  MetricsServer& server_;
  spdlog::logger log_{"linewatch", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  std::set<std::string> said_;
  std::vector<snapshot::SourceStatus> tried_;
  std::unique_ptr<Pipeline> pipeline_;
  Every retries_{kRetrying};
};

}  // namespace

Result<> run_agent(Options options, const std::string& listen) {
  Waiter waiter = LW_TRY(Waiter::open({SIGINT, SIGTERM, SIGHUP, SIGPIPE}));
  const std::unique_ptr<MetricsServer> server = LW_TRY(MetricsServer::start(listen));
  return Agent(std::move(options), *server).run(waiter);
}

}  // namespace lw
