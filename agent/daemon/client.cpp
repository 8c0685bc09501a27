#include "daemon/client.h"

#include <httplib.h>

namespace lw {

AgentClient::AgentClient(std::string path)
    : path_(std::move(path)), http_(std::make_unique<httplib::ClientImpl>(path_)) {
  constexpr time_t kPatienceSeconds = 10;
  http_->set_address_family(AF_UNIX);
  http_->set_default_headers({{"Host", "linewatch"}});
  http_->set_keep_alive(true);
  http_->set_connection_timeout(kPatienceSeconds);
  http_->set_read_timeout(kPatienceSeconds);
}

AgentClient::~AgentClient() = default;

Result<AgentClient::Reply> AgentClient::ask(const char* request, const protocol::Wish& wish) {
  if (::access(path_.c_str(), W_OK) != 0) {
    const bool is_private = errno == EACCES;
    return Error{system_error("cannot reach an agent at " + path_).message,
                 is_private ? "Only root may use its socket"
                            : "Start `linewatch serve`, or name its socket with --socket",
                 ECONNREFUSED};
  }
  httplib::Result result = http_->Post(request, protocol::encode(wish), "application/json");
  if (!result) {
    return Error{"the agent at " + path_ + " does not answer",
                 "See whether `linewatch serve` is running", ECONNREFUSED};
  }
  if (result->status >= 300) return protocol::decode_error(result->body);
  return Reply{std::move(result->body), result->status != protocol::kUnfinished};
}

}  // namespace lw
