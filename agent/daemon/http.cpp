#include "daemon/http.h"

#include <httplib.h>
#include <poll.h>

#include <csignal>
#include <future>
#include <list>
#include <thread>

// cpp-httplib parses the requests and writes the responses. Its own connection loop is not used:
// it bounds neither the headers' size, a request's time nor the number of connections, and it
// polls while a connection is open.
namespace lw {
namespace {

// One request and its answer, which fail once they have taken too long or sent too much.
class BoundedStream final : public httplib::Stream {
 public:
  BoundedStream(int fd, const HttpServer::Limits& limits)
      : fd_(fd), limits_(limits), request_(limits.request_bytes) {}

  [[nodiscard]] bool is_readable() const override {
    return wait(POLLIN, start_ + limits_.request_time);
  }
  [[nodiscard]] bool is_writable() const override {
    return wait(POLLOUT, heard_ + limits_.answer_time);
  }
  ssize_t read(char* to, size_t size) override {
    if (next_ == end_) {
      if (end_ == request_.size() || !is_readable()) return -1;
      const ssize_t got = ::recv(fd_, &request_[end_], request_.size() - end_, 0);
      if (got <= 0) return got;
      end_ += got;
      heard_ = Clock::now();
    }
    size = std::min(size, end_ - next_);
    std::copy_n(&request_[next_], size, to);
    next_ += size;
    return static_cast<ssize_t>(size);
  }
  ssize_t write(const char* from, size_t size) override {
    return is_writable() ? ::send(fd_, from, size, MSG_NOSIGNAL) : -1;
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] socket_t socket() const override { return fd_; }

 private:
  [[nodiscard]] bool wait(short events, Time deadline) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd wanted{.fd = fd_, .events = events};
    return left > 0ms && ::poll(&wanted, 1, static_cast<int>(left.count())) > 0;
  }

  int fd_;
  const HttpServer::Limits& limits_;
  Time start_ = Clock::now();
  Time heard_ = start_;
  std::vector<char> request_;
  size_t next_ = 0;
  size_t end_ = 0;
};

// httplib tells a route nothing of its connection, but each has its own thread.
thread_local const HttpServer::Handler* connection_handler = nullptr;

void respond(const httplib::Request& request, httplib::Response& response) {
  HttpResponse answer = (*connection_handler)({request.method, request.path, request.body});
  response.status = answer.status;
  if (answer.body->empty()) return;
  response.set_content_provider(
      answer.body->size(), answer.type,
      [body = answer.body](size_t offset, size_t size, httplib::DataSink& sink) {
        return sink.write(body->data() + offset, size);
      });
}

}  // namespace

class HttpServer::Engine final : httplib::Server {
 public:
  Engine(Fd listener, Limits limits, Welcome welcome)
      : listener_(std::move(listener)), limits_(limits), welcome_(std::move(welcome)) {
    svr_sock_ = listener_.get();  // without it, httplib takes itself to be stopping
    // Before routing, so that no other request's body is ever read.
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      if (request.method == "POST" && limits_.sessions) return HandlerResponse::Unhandled;
      if (request.method == "GET" || request.method == "HEAD") {
        respond(request, response);
      } else {
        response.status = 405;
        response.set_header("Allow", limits_.sessions ? "GET, HEAD, POST" : "GET, HEAD");
      }
      return HandlerResponse::Handled;
    });
    if (limits_.sessions) Post("/.{0,64}", respond);
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_until(stop); });
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
  ~Engine() override {
    acceptor_.request_stop();
    ::shutdown(listener_.get(), SHUT_RDWR);
  }

 private:
  struct Connection {
    Fd fd;
    std::future<void> served;  // waits for its thread when destroyed
    ~Connection() { ::shutdown(fd.get(), SHUT_RDWR); }
  };

  void accept_until(const std::stop_token& stop) {
    std::list<Connection> connections;
    while (!stop.stop_requested()) {
      Fd fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
      std::erase_if(connections, [](const Connection& connection) {
        return !connection.served.valid() ||
               connection.served.wait_for(0s) == std::future_status::ready;
      });
      if (!fd) {
        if (!stop.stop_requested()) std::this_thread::sleep_for(50ms);  // out of descriptors
        continue;
      }
      if (connections.size() == limits_.connections) {
        if (limits_.sessions) continue;
        // So that idle clients cannot lock a scrape or a probe out.
        connections.pop_front();
      }
      Connection& connection = connections.emplace_back();
      connection.fd = std::move(fd);
      try {
        connection.served =
            std::async(std::launch::async, &Engine::serve, this, connection.fd.get());
      } catch (const std::system_error&) {
        connections.pop_back();  // out of threads
      }
    }
  }

  void serve(int fd) {
    const HttpServer::Handler handler = welcome_(fd);
    connection_handler = &handler;
    for (bool open = true; open;) {
      BoundedStream stream(fd, limits_);
      bool closed = false;
      open = process_request(stream, !limits_.sessions, closed, [](httplib::Request& request) {
        // These would let a client choose how much CPU and memory an answer takes.
        request.ranges.clear();
        request.headers.erase("Accept-Encoding");
        request.headers.erase("Content-Encoding");
      });
      open &= limits_.sessions && !closed;
    }
    ::shutdown(fd, SHUT_RDWR);
    connection_handler = nullptr;
  }

  Fd listener_;
  Limits limits_;
  Welcome welcome_;
  std::jthread acceptor_;  // last, so that it has ended before the rest goes
};

HttpServer::HttpServer(Fd listener, Limits limits, Welcome welcome)
    : engine_(std::make_unique<Engine>(std::move(listener), limits, std::move(welcome))) {}

HttpServer::~HttpServer() = default;

}  // namespace lw
