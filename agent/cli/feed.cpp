#include "cli/feed.h"

#include <fmt/format.h>

#include <thread>

#include "cli/output.h"
#include "daemon/client.h"
#include "exporters/json.h"
#include "pipeline/pipeline.h"
#include "snapshot/report.h"
#include "sys/waiter.h"

namespace lw::cli {
namespace {

using snapshot::Snapshot;

class OwnFeed final : public Feed {
 public:
  explicit OwnFeed(std::unique_ptr<Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}

  Result<bool> run_until(Time deadline, int fd) override {
    return pipeline_->run_until(deadline, fd);
  }
  Result<Snapshot> look() override { return pipeline_->look(pipeline_->first_view()); }
  Result<> refilter(filter::Expression filter) override {
    return pipeline_->refilter(std::move(filter));
  }
  Result<Snapshot> finish(const std::function<bool()>& interrupted) override {
    return pipeline_->finish(interrupted);
  }
  [[nodiscard]] bool is_attached() const override { return false; }

 private:
  std::unique_ptr<Pipeline> pipeline_;
};

class AgentFeed final : public Feed {
 public:
  AgentFeed(std::string socket, protocol::Wish wish)
      : client_(std::move(socket)), wish_(std::move(wish)) {}

  Result<> open() {
    LW_TRY(client_.ask(protocol::kOpen, wish_));
    return {};
  }

  Result<bool> run_until(Time deadline, int fd) override {
    while (Clock::now() < deadline) {
      if (pings_.due(Clock::now())) LW_TRY(client_.ask(protocol::kPing));
      if (wait_for_input(fd, std::min(deadline, pings_.next()))) return true;
    }
    return false;
  }

  Result<Snapshot> look() override {
    // The agent drops the view of a client that was suspended for long.
    auto reply = client_.ask(protocol::kLook);
    if (!reply && open()) reply = client_.ask(protocol::kLook);
    return parse_json(LW_TRY(std::move(reply)).body);
  }

  Result<> refilter(filter::Expression filter) override {
    std::swap(wish_.filter, filter.text);
    Result<> opened = open();
    if (!opened) wish_.filter = filter.text;
    return opened;
  }

  Result<Snapshot> finish(const std::function<bool()>& interrupted) override {
    // Each request has the agent make a whole report, so they thin out.
    Duration pause = 25ms;
    for (const Time limit = Clock::now() + kLongestNaming;;) {
      const AgentClient::Reply reply = LW_TRY(client_.ask(protocol::kEnd));
      if (reply.finished || Clock::now() > limit || interrupted()) return parse_json(reply.body);
      std::this_thread::sleep_for(pause);
      pause = std::min<Duration>(2 * pause, 200ms);
    }
  }

  [[nodiscard]] bool is_attached() const override { return true; }

 private:
  AgentClient client_;
  protocol::Wish wish_;
  Every pings_{std::chrono::seconds(protocol::kPatienceSeconds) / 6};
};

// The options that would set up events, as a filter on the agent's.
std::string scope_of(const Options& options) {
  const pmu::Request& request = options.request;
  std::vector<std::string> parts;
  if (!options.selection.cpus.empty()) {
    parts.push_back(fmt::format("cpu in ({})", format_cpu_list(options.selection.cpus)));
  }
  if (!request.user || !request.kernel) {
    parts.push_back(fmt::format("ip {} {:#x}", request.user ? "<" : ">=", uint64_t{1} << 63));
  }
  if (request.ldlat) parts.push_back(fmt::format("mem_op == store || weight > {}", *request.ldlat));
  return fmt::format("{}", fmt::join(parts, ", "));
}

protocol::Wish wish_of(const Arguments& arguments, const Options& options) {
  return {.filter = options.filter.text,
          .scope = scope_of(options),
          .pids = options.selection.pids,
          .pid_namespace = pid_namespace(options.roots),
          .cgroup = options.selection.cgroup ? path_of(*options.selection.cgroup) : "",
          .ops = options.request.ops,
          .source = options.source,
          .insists = arguments.socket.has_value(),
          .frequency = options.request.frequency,
          .watchpoints = options.watchpoints,
          .double_lines = options.double_lines,
          .half_life_seconds = to_seconds(options.half_life.value_or(0s)),
          .since_seconds = arguments.since.value_or(0),
          .report = options.view};
}

std::string socket_of(const Arguments& arguments) {
  return arguments.socket.value_or(protocol::kDefaultSocket);
}

}  // namespace

Result<std::unique_ptr<Feed>> open_feed(const Arguments& arguments, Options options) {
  const bool needs_own_events =
      !options.request.specs.empty() || options.request.period || !arguments.uncore_events.empty();
  if (needs_own_events && arguments.socket) {
    return usage_error("a view of the agent's samples has the agent's events",
                       "Leave out -e, -c and --uncore, or else --socket");
  }
  if (!needs_own_events && !arguments.standalone) {
    auto attached = std::make_unique<AgentFeed>(socket_of(arguments), wish_of(arguments, options));
    const Result<> opened = attached->open();
    if (opened) return std::unique_ptr<Feed>(std::move(attached));
    const Error& error = opened.error();
    const bool not_covered = error.code == protocol::kNotCovered;
    if (arguments.socket || !(not_covered || error.code == ECONNREFUSED)) return error;
    if (not_covered) tell(error.message + ", so top samples by itself");
  }
  std::vector<snapshot::SourceStatus> tried;
  return std::unique_ptr<Feed>(new OwnFeed(LW_TRY(Pipeline::start(std::move(options), tried))));
}

Result<Snapshot> ask_for_history(const Arguments& arguments, const Options& options) {
  const protocol::Wish wish = wish_of(arguments, options);
  if (!wish.filter.empty() || !wish.scope.empty() || wish.ops != LW_OP_RMW ||
      !wish.report.groupings.empty() || wish.report.show_all || wish.double_lines ||
      !options.request.specs.empty() || options.request.period || wish.frequency) {
    return usage_error("the agent keeps past findings, but not their samples",
                       "With --since, select only by -p, --cgroup and --pod");
  }
  return parse_json(LW_TRY(AgentClient(socket_of(arguments)).ask(protocol::kHistory, wish)).body);
}

}  // namespace lw::cli
