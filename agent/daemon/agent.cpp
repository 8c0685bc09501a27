#include "daemon/agent.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <set>

#include "daemon/control.h"
#include "daemon/listener.h"
#include "daemon/metrics_server.h"
#include "daemon/named_views.h"
#include "daemon/privileges.h"
#include "daemon/protocol.h"
#include "exporters/untrusted.h"
#include "sys/usage.h"
#include "sys/waiter.h"

namespace lw {
namespace {

using spdlog::level::level_enum;

constexpr Duration kPublishing = 1s;
constexpr Duration kRetrying = 30s;

class Agent {
 public:
  Agent(AgentSettings settings, std::function<Result<AgentSettings>()> load)
      : settings_(std::move(settings)), load_(std::move(load)) {
    settings_.options.always_on = true;
    if (settings_.has_config) config_loaded_ = true;
    log_.set_pattern("%Y-%m-%dT%H:%M:%SZ %l: %v", spdlog::pattern_time_type::utc);
  }

  Result<> run(Waiter& waiter) {
    LW_TRY(start_servers(waiter));
    uncore_ = std::make_shared<Uncore>(settings_.options.uncore.events);
    Every publishing(kPublishing);
    for (bool first = true;; first = false) {
      if (!pipeline_ && retries_.due(Clock::now())) LW_TRY(start_sampling(first));
      say_once(level_enum::info, fmt::format("metrics are at {}://{}/metrics",
                                             has_tls_ ? "https" : "http", metrics_->address()));
      if (control_) control_->work();
      if (publishing.due(Clock::now())) {
        follow_web_config();
        publish();
      }
      const Time next = publishing.next();
      pipeline_ ? pipeline_->run_until(next, waiter.fd()) : waiter.wait_until(next);
      while (const auto signal = waiter.next_signal()) {
        if (signal->ssi_signo == SIGINT || signal->ssi_signo == SIGTERM) return {};
        if (signal->ssi_signo == SIGHUP && settings_.has_config) reload();
      }
    }
  }

 private:
  void say(level_enum level, const std::string& text) {
    log_.log(level, std::string_view(harmless(text)));
  }

  void say_once(level_enum level, const std::string& text) {
    if (said_.insert(text).second) say(level, text);
  }

  // A low port or a path may take a capability, and threads would keep theirs.
  Result<> start_servers(Waiter& waiter) {
    WebConfig config;
    if (settings_.web_config) config = LW_TRY(web_config_.emplace(*settings_.web_config).read());
    has_tls_ = config.tls != nullptr;
    has_passwords_ = config.passwords->has_users();
    Fd port = LW_TRY(open_listener(settings_.listen));
    const std::string path = settings_.socket.value_or(protocol::kDefaultSocket);
    Result<Fd> socket = open_local_listener(path);
    if (!socket && settings_.socket) return socket.error();
    LW_TRY(drop_privileges(settings_.options.roots));

    metrics_ = std::make_unique<MetricsServer>(std::move(port), std::move(config));
    // A second agent, or one with a read-only /run, is still of use without the usual socket.
    if (!socket) {
      say(level_enum::warn, "`linewatch top` cannot attach: " + socket.error().text());
      return {};
    }
    control_ = std::make_unique<ControlServer>(path, std::move(*socket), pipeline_);
    return waiter.add(control_->fd());
  }

  // Certificates are renewed in place, with no signal. A file that is caught half written must not
  // open the port to all.
  void follow_web_config() {
    if (!web_config_ || !web_config_->has_changed()) return;
    Result<WebConfig> config = web_config_->read();
    if (config &&
        (has_tls_ != (config->tls != nullptr) || has_passwords_ > config->passwords->has_users())) {
      config = Error{"turning TLS on or off, or passwords off, takes a restart"};
    }
    web_config_loaded_ = config.has_value();
    if (!config)
      return say(level_enum::err, "keeping the old web config: " + config.error().text());
    has_passwords_ = config->passwords->has_users();
    metrics_->configure(std::move(*config));
    say(level_enum::info, "reloaded the web config");
  }

  Result<> start_sampling(bool first) {
    tried_.clear();
    auto started = Pipeline::start(settings_.options, tried_, uncore_);
    if (!started && started.error().usage) return started.error();
    if (!started) {
      say_once(level_enum::err, "not sampling: " + started.error().text());
      return {};
    }
    pipeline_ = std::move(*started);
    if (const Result<> set = views_.set(settings_.views, *pipeline_); !set) {
      if (first) return set;
      config_loaded_ = false;
      say(level_enum::err, "no views: " + set.error().text());
    }
    for (const snapshot::SourceStatus& status : tried_) {
      say_once(level_enum::info, status.up ? "sampling with the source " + status.source
                                           : "passed over " + status.source + ": " + status.detail);
    }
    return {};
  }

  Result<> take_config() {
    AgentSettings fresh = LW_TRY(load_());
    if (pipeline_) LW_TRY(views_.set(fresh.views, *pipeline_));
    settings_.views = std::move(fresh.views);
    say(level_enum::info,
        fmt::format("reloaded the config, with {} views", settings_.views.size()));
    if (fresh.keys != settings_.keys) {
      say(level_enum::warn, "keys other than `views` have changed, which takes a restart");
    }
    return {};
  }

  void reload() {
    const Result<> taken = take_config();
    config_loaded_ = taken.has_value();
    if (!taken) say(level_enum::err, "keeping the old config: " + taken.error().text());
  }

  void publish() {
    auto latest = std::make_shared<snapshot::Snapshot>(
        pipeline_ ? pipeline_->counters()
                  : snapshot::Snapshot{
                        .uncore = uncore_->read(), .sources = tried_, .notes = uncore_->notes()});
    for (const std::string& note : latest->notes) say_once(level_enum::warn, note);
    latest->agent.cpu_seconds = to_seconds(process_cpu_time());
    latest->agent.resident_bytes = resident_bytes();
    latest->agent.config_loaded = config_loaded_;
    if (web_config_)
      latest->agent.config_loaded = config_loaded_.value_or(true) && web_config_loaded_;
    latest->agent.kernel_rate_limit = sample_rate_limit(settings_.options.roots);
    metrics_->publish(std::move(latest));
  }

  AgentSettings settings_;
  std::function<Result<AgentSettings>()> load_;
  std::optional<bool> config_loaded_;
  std::optional<WebConfigFile> web_config_;
  bool web_config_loaded_ = true;
  bool has_tls_ = false;
  bool has_passwords_ = false;
  std::shared_ptr<Uncore> uncore_;
  spdlog::logger log_{"linewatch", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  std::set<std::string> said_;
  std::vector<snapshot::SourceStatus> tried_;
  Every retries_{kRetrying};
  std::unique_ptr<MetricsServer> metrics_;
  std::unique_ptr<Pipeline> pipeline_;
  NamedViews views_;
  std::unique_ptr<ControlServer> control_;  // last, since its threads use the pipeline
};

}  // namespace

Result<> run_agent(const std::function<Result<AgentSettings>()>& load) {
  AgentSettings settings = LW_TRY(load());
  // Under nohup too, SIGHUP is how a config is reloaded.
  std::signal(SIGHUP, SIG_DFL);
  Waiter waiter = LW_TRY(Waiter::open({SIGINT, SIGTERM, SIGHUP, SIGPIPE}));
  return Agent(std::move(settings), load).run(waiter);
}

}  // namespace lw
