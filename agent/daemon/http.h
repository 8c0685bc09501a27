#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "sys/clock.h"
#include "sys/fd.h"

struct ssl_ctx_st;

namespace lw {

struct HttpRequest {
  std::string method;
  std::string path;
  std::string body;
  std::string authorization;
};

struct HttpResponse {
  int status = 200;
  std::shared_ptr<const std::string> body;
  const char* type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers;

  static HttpResponse saying(int status, std::string text) {
    return {status, std::make_shared<std::string>(std::move(text))};
  }
};

// Answers each connection on a thread of its own. Its threads block every signal, and sleep while
// nobody is connected.
class HttpServer {
 public:
  struct Limits {
    size_t connections = 0;
    size_t request_bytes = 0;
    Duration request_time{};  // from the connection's start, or from its last answer
    Duration answer_time{};
    // Connections last, and may POST. Else each has one GET, and a slow one gives way to a new one.
    bool sessions = false;
  };
  using Handler = std::function<HttpResponse(const HttpRequest&)>;
  // Makes the handler of one connection, which is destroyed as that ends.
  using Welcome = std::function<Handler(int connection)>;

  // Gives the next connection's TLS settings; null for plain HTTP.
  using Security = std::function<std::shared_ptr<ssl_ctx_st>()>;

  HttpServer(Fd listener, Limits limits, Welcome welcome, Security security = {});
  // Cuts open connections short.
  ~HttpServer();

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace lw
