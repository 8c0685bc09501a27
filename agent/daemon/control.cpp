#include "daemon/control.h"

#include <sys/socket.h>

#include "daemon/wishes.h"
#include "exporters/json.h"

namespace lw {
namespace {

constexpr unsigned kMaxViews = 12;
constexpr HttpServer::Limits kSocketLimits{
    .connections = 2 * kMaxViews,
    .request_bytes = 256 << 10,
    .request_time = std::chrono::seconds(protocol::kPatienceSeconds),
    .answer_time = std::chrono::seconds(protocol::kPatienceSeconds),
    .sessions = true};

struct Answer {
  std::optional<snapshot::Snapshot> report;
  bool finished = true;
};

// One connection. Only its answers are rendered and written on its own thread, so a client that
// does not read holds up nobody else.
class Session {
 public:
  Session(Mailbox& mailbox, const std::unique_ptr<Pipeline>& pipeline, bool is_root)
      : mailbox_(mailbox), pipeline_(pipeline), is_root_(is_root) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    if (view_) mailbox_.call([&] { pipeline_->remove_view(view_); });
  }

  HttpResponse respond(const HttpRequest& request) {
    const Result<Answer> answer = take(request);
    if (!answer)
      return HttpResponse::saying(is_root_ ? 409 : 403, protocol::encode(answer.error()));
    return HttpResponse::saying(answer->finished ? 200 : protocol::kUnfinished,
                                answer->report ? render_json(*answer->report) : "{}");
  }

 private:
  Result<Answer> take(const HttpRequest& request) {
    if (!is_root_) return Error{"only root may use the agent's socket", "Use sudo", EACCES};
    if (request.path == protocol::kPing) return Answer{};
    const protocol::Wish wish = LW_TRY(protocol::decode_wish(request.body));
    Result<Answer> answer = Error{"the agent is stopping"};
    mailbox_.call([&] { answer = act(request.path, wish); });
    return answer;
  }

  Result<Answer> act(const std::string& path, const protocol::Wish& wish) {
    if (!pipeline_) {
      return Error{"the agent has no source to sample", "Its log says why", protocol::kNotCovered};
    }
    if (path == protocol::kHistory) return Answer{LW_TRY(history_for(wish, *pipeline_))};
    if (path == protocol::kOpen) return open(wish);
    if (!view_) return Error{"the agent has no view for this client"};
    if (path == protocol::kLook) return Answer{pipeline_->look(*view_)};
    if (path != protocol::kEnd) return Error{"the agent does not know the request " + path};
    Pipeline::Ending ending = pipeline_->end(*view_, [] { return true; });
    return Answer{std::move(ending.report), ending.named};
  }

  Result<Answer> open(const protocol::Wish& wish) {
    if (!view_ && pipeline_->attached_views() >= kMaxViews) {
      return Error{"the agent has " + std::to_string(kMaxViews) + " views attached already",
                   "Close one of them", EBUSY};
    }
    LiveView* view = LW_TRY(pipeline_->add_view(LW_TRY(view_for(wish, *pipeline_))));
    if (LiveView* old = std::exchange(view_, view)) pipeline_->remove_view(old);
    return Answer{};
  }

  Mailbox& mailbox_;
  const std::unique_ptr<Pipeline>& pipeline_;
  bool is_root_;
  LiveView* view_ = nullptr;
};

bool is_root(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == 0;
}

}  // namespace

ControlServer::ControlServer(std::string path, Fd listener,
                             const std::unique_ptr<Pipeline>& pipeline)
    : path_(std::move(path)), server_(std::move(listener), kSocketLimits, [&](int connection) {
        const auto session = std::make_shared<Session>(mailbox_, pipeline, is_root(connection));
        return [session](const HttpRequest& request) { return session->respond(request); };
      }) {}

ControlServer::~ControlServer() {
  ::unlink(path_.c_str());
  mailbox_.run_jobs(/*last=*/true);
}

}  // namespace lw
