#pragma once

#include <memory>
#include <string>

#include "daemon/protocol.h"

namespace httplib {
class ClientImpl;
}

namespace lw {

// A connection to the agent's control socket.
class AgentClient {
 public:
  struct Reply {
    std::string body;
    bool finished = true;
  };

  explicit AgentClient(std::string path);
  ~AgentClient();

  // An error has the code ECONNREFUSED if no agent answered.
  Result<Reply> ask(const char* request, const protocol::Wish& wish = {});

 private:
  std::string path_;
  std::unique_ptr<httplib::ClientImpl> http_;
};

}  // namespace lw
