#pragma once

#include <memory>
#include <string>

#include "daemon/http.h"
#include "daemon/mailbox.h"
#include "pipeline/pipeline.h"

namespace lw {

// The control socket, over which root adds views to the agent's pipeline. See protocol.h.
class ControlServer {
 public:
  // `listener` is at `path`. `pipeline` is null while the agent has no source, and is touched only
  // in `work`.
  ControlServer(std::string path, Fd listener, const std::unique_ptr<Pipeline>& pipeline);
  // Removes the socket.
  ~ControlServer();

  // Readable when there is work.
  [[nodiscard]] int fd() const { return mailbox_.fd(); }
  // For the sampling thread.
  void work() { mailbox_.run_jobs(); }

 private:
  std::string path_;
  Mailbox mailbox_;
  HttpServer server_;
};

}  // namespace lw
