#include "daemon/http.h"

#include <httplib.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <atomic>
#include <csignal>
#include <future>
#include <list>
#include <thread>

#include "sys/waiter.h"

// cpp-httplib parses the requests and writes the responses. Its own connection loop is not used:
// it bounds neither the headers' size, a request's time nor the number of connections, and it
// polls while a connection is open.
namespace lw {
namespace {

// One request and its answer, which fail once they have taken too long or sent too much.
class BoundedStream final : public httplib::Stream {
 public:
  BoundedStream(int fd, SSL* tls, const HttpServer::Limits& limits)
      : fd_(fd), tls_(tls), limits_(limits), request_(limits.request_bytes) {}

  [[nodiscard]] bool is_readable() const override {
    return wait(POLLIN, start_ + limits_.request_time);
  }
  [[nodiscard]] bool is_writable() const override {
    return wait(POLLOUT, heard_ + limits_.answer_time);
  }
  ssize_t read(char* to, size_t size) override {
    if (next_ == end_) {
      if (end_ == request_.size()) return -1;
      const ssize_t got = receive(&request_[end_], request_.size() - end_);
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
    if (tls_) {
      return retry([&] { return ::SSL_write(tls_, from, int(size)); },
                   heard_ + limits_.answer_time);
    }
    return is_writable() ? ::send(fd_, from, size, MSG_NOSIGNAL) : -1;
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] socket_t socket() const override { return fd_; }

 private:
  // The first read of TLS also shakes hands.
  ssize_t receive(char* to, size_t size) const {
    if (!tls_) return is_readable() ? ::recv(fd_, to, size, 0) : -1;
    return retry([&] { return ::SSL_read(tls_, to, int(size)); }, start_ + limits_.request_time);
  }

  [[nodiscard]] int retry(const std::function<int()>& call, Time deadline) const {
    for (;;) {
      ::ERR_clear_error();
      const int done = call();
      if (done > 0) return done;
      const int need = ::SSL_get_error(tls_, done);
      if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) return -1;
      if (!wait(need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline)) return -1;
    }
  }

  [[nodiscard]] bool wait(short events, Time deadline) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd wanted{.fd = fd_, .events = events};
    return left > 0ms && ::poll(&wanted, 1, static_cast<int>(left.count())) > 0;
  }

  int fd_;
  SSL* tls_;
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
  HttpResponse answer = (*connection_handler)(
      {request.method, request.path, request.body, request.get_header_value("Authorization")});
  response.status = answer.status;
  for (const auto& [name, value] : answer.headers) response.set_header(name, value);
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
  Engine(Fd listener, Limits limits, Welcome welcome, Security security)
      : listener_(std::move(listener)),
        limits_(limits),
        welcome_(std::move(welcome)),
        security_(std::move(security)) {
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
    const SignalsBlocked blocked;
    acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_until(stop); });
  }
  ~Engine() override {
    acceptor_.request_stop();
    ::shutdown(listener_.get(), SHUT_RDWR);
  }

 private:
  struct Connection {
    Fd fd;
    Time opened = Clock::now();
    std::atomic<bool> has_asked = false;
    std::future<void> served;  // waits for its thread when destroyed

    ~Connection() { ::shutdown(fd.get(), SHUT_RDWR); }
    [[nodiscard]] bool has_ended() const {
      return !served.valid() || served.wait_for(0s) == std::future_status::ready;
    }
    [[nodiscard]] bool is_slow() const { return Clock::now() > opened + (has_asked ? 2s : 200ms); }
  };

  // Idle clients must not lock a scrape or a probe out, nor a crowd of scrapers cut each other off.
  void make_room(std::list<Connection>& connections) const {
    while (connections.size() == limits_.connections) {
      const auto slow = std::ranges::find_if(connections, &Connection::is_slow);
      if (slow != connections.end()) {
        connections.erase(slow);
        return;
      }
      std::this_thread::sleep_for(2ms);
      std::erase_if(connections, std::mem_fn(&Connection::has_ended));
    }
  }

  void accept_until(const std::stop_token& stop) {
    std::list<Connection> connections;
    while (!stop.stop_requested()) {
      Fd fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
      std::erase_if(connections, std::mem_fn(&Connection::has_ended));
      if (!fd) {
        if (!stop.stop_requested()) std::this_thread::sleep_for(50ms);  // out of descriptors
        continue;
      }
      if (connections.size() == limits_.connections && limits_.sessions) continue;
      make_room(connections);
      Connection& connection = connections.emplace_back();
      connection.fd = std::move(fd);
      try {
        connection.served =
            std::async(std::launch::async, &Engine::serve, this, std::ref(connection));
      } catch (const std::system_error&) {
        connections.pop_back();  // out of threads
      }
    }
  }

  void serve(Connection& connection) {
    const int fd = connection.fd.get();
    const std::shared_ptr<SSL_CTX> context = security_ ? security_() : nullptr;
    const std::unique_ptr<SSL, void (*)(SSL*)> tls(context ? ::SSL_new(context.get()) : nullptr,
                                                   ::SSL_free);
    if (context && (!tls || !::SSL_set_fd(tls.get(), fd))) return;
    if (tls) ::SSL_set_accept_state(tls.get());
    const HttpServer::Handler handler = welcome_(fd);
    connection_handler = &handler;
    for (bool open = true; open;) {
      BoundedStream stream(fd, tls.get(), limits_);
      bool closed = false;
      open = process_request(stream, !limits_.sessions, closed, [&](httplib::Request& request) {
        connection.has_asked = true;
        // These would let a client choose how much CPU and memory an answer takes.
        request.ranges.clear();
        request.headers.erase("Accept-Encoding");
        request.headers.erase("Content-Encoding");
      });
      open &= limits_.sessions && !closed;
    }
    if (tls) ::SSL_shutdown(tls.get());
    ::shutdown(fd, SHUT_RDWR);
    connection_handler = nullptr;
  }

  Fd listener_;
  Limits limits_;
  Welcome welcome_;
  Security security_;
  std::jthread acceptor_;  // last, so that it has ended before the rest goes
};

HttpServer::HttpServer(Fd listener, Limits limits, Welcome welcome, Security security)
    : engine_(std::make_unique<Engine>(std::move(listener), limits, std::move(welcome),
                                       std::move(security))) {}

HttpServer::~HttpServer() = default;

}  // namespace lw
