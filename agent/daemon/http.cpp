#include "daemon/http.h"

#include <fmt/core.h>
#include <httplib.h>
#include <netdb.h>
#include <poll.h>

#include <charconv>
#include <chrono>
#include <csignal>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "exporters/prometheus.h"
#include "sys/fd.h"

// cpp-httplib parses the requests and writes the responses. Its own connection loop is not used:
// it bounds neither the headers' size, a request's time nor the number of connections, and it
// polls while a connection is open.
namespace lw {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr size_t kMaxRequestBytes = 16384;
constexpr size_t kMaxConnections = 16;
constexpr auto kRequestTime = 5s;
constexpr auto kConnectionTime = 30s;
constexpr const char* kPlainText = "text/plain; charset=utf-8";

Result<Fd> listen_at(const addrinfo& address, const std::string& listen) {
  Fd fd(::socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  const int off = 0;
  if (fd && address.ai_family == AF_INET6) {
    ::setsockopt(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  }
  // Not SO_REUSEPORT, with which two agents would share the port unawares.
  if (fd && ::setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      ::bind(fd.get(), address.ai_addr, address.ai_addrlen) == 0 &&
      ::listen(fd.get(), SOMAXCONN) == 0) {
    return fd;
  }
  const int code = errno;
  Error error = system_error("cannot listen on " + listen, code);
  error.fix = code == EADDRINUSE ? "Stop what holds the port (ss -ltnp names it), or choose "
                                   "another with --listen"
              : code == EACCES   ? "Choose a port above 1023 with --listen"
                                 : "Give --listen an address of this machine";
  return error;
}

Result<Fd> open_listener(const std::string& listen) {
  const size_t colon = listen.rfind(':');
  std::string host = listen.substr(0, colon);
  const std::string port = colon == std::string::npos ? "" : listen.substr(colon + 1);
  const bool bracketed = host.size() > 2 && host.front() == '[' && host.back() == ']';
  if (bracketed) host = host.substr(1, host.size() - 2);
  uint16_t number = 0;
  const auto parsed = std::from_chars(port.data(), port.data() + port.size(), number);
  if (parsed.ec != std::errc() || *parsed.ptr ||
      host.find_first_of(bracketed ? "[]/ " : "[]/ :") != std::string::npos) {
    return usage_error(fmt::format("'{}' is not an address to listen on", listen),
                       "Give --listen HOST:PORT, such as 127.0.0.1:10064, [::1]:10064 or :10064");
  }

  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV | (bracketed ? AI_NUMERICHOST : 0),
                       .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code =
          ::getaddrinfo(host.empty() ? nullptr : host.c_str(), port.c_str(), &hints, &found)) {
    return usage_error(fmt::format("cannot listen on {}: {}", listen, ::gai_strerror(code)),
                       "Give --listen an address of this machine");
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  // IPv6's wildcard takes both families. For a name, every client can reach IPv4.
  const int preferred = host.empty() ? AF_INET6 : AF_INET;
  Result<Fd> listener = Error{};
  for (const bool first : {true, false}) {
    for (const addrinfo* address = found; address; address = address->ai_next) {
      if ((address->ai_family == preferred) != first) continue;
      listener = listen_at(*address, listen);
      if (listener || listener.error().code == EADDRINUSE) return listener;
    }
  }
  return listener;
}

// A connection that ends once it has taken too long or sent too much.
class BoundedStream final : public httplib::Stream {
 public:
  explicit BoundedStream(int fd) : fd_(fd) {}

  [[nodiscard]] bool is_readable() const override { return wait(POLLIN, kRequestTime); }
  [[nodiscard]] bool is_writable() const override { return wait(POLLOUT, kConnectionTime); }
  ssize_t read(char* to, size_t size) override {
    if (next_ == end_) {
      if (end_ == request_.size() || !is_readable()) return -1;
      const ssize_t got = ::recv(fd_, &request_[end_], request_.size() - end_, 0);
      if (got <= 0) return got;
      end_ += got;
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
  [[nodiscard]] bool wait(short events, Clock::duration limit) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(start_ + limit - Clock::now());
    pollfd wanted{.fd = fd_, .events = events};
    return left > 0ms && ::poll(&wanted, 1, static_cast<int>(left.count())) > 0;
  }

  int fd_;
  Clock::time_point start_ = Clock::now();
  std::array<char, kMaxRequestBytes> request_;
  size_t next_ = 0;
  size_t end_ = 0;
};

// A snapshot, rendered by the first scrape that wants it.
struct Page {
  std::shared_ptr<const snapshot::Snapshot> snapshot;
  std::once_flag rendered;
  std::string text;
};

}  // namespace

class MetricsServer::Engine final : httplib::Server {
 public:
  explicit Engine(Fd listener) : listener_(std::move(listener)) {
    svr_sock_ = listener_.get();  // without it, httplib takes itself to be stopping
    // Before routing, so that no request's body is ever read.
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      answer(request, response);
      return HandlerResponse::Handled;
    });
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

  [[nodiscard]] int listener() const { return listener_.get(); }

  // Gives the page that it replaces, so that the caller frees it outside the lock.
  std::shared_ptr<Page> replace(std::shared_ptr<Page> page) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(page_, std::move(page));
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
      // The oldest gives way, so that idle clients cannot lock a scrape or a probe out.
      if (connections.size() == kMaxConnections) connections.pop_front();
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
    BoundedStream stream(fd);
    bool closed = false;
    process_request(stream, /*close_connection=*/true, closed, [](httplib::Request& request) {
      // Either would let a client choose how much CPU and memory an answer takes.
      request.ranges.clear();
      request.headers.erase("Accept-Encoding");
    });
    ::shutdown(fd, SHUT_RDWR);
  }

  void answer(const httplib::Request& request, httplib::Response& response) {
    const auto say = [&](int status, const char* text) {
      response.status = status;
      response.set_content(text, kPlainText);
    };
    if (request.method != "GET" && request.method != "HEAD") {
      response.set_header("Allow", "GET, HEAD");
      return say(405, "only GET and HEAD are allowed\n");
    }
    if (request.path == "/healthz") return say(200, "ok\n");
    if (request.path != "/metrics" && request.path != "/readyz") {
      return say(404, "linewatch serves /metrics, /healthz and /readyz\n");
    }
    const std::shared_ptr<Page> page = [&] {
      const std::scoped_lock lock(mutex_);
      return page_;
    }();
    if (!page) return say(503, "starting\n");
    if (request.path == "/readyz") return say(200, "ok\n");

    std::call_once(page->rendered,
                   [&] { page->text = render_prometheus(*std::exchange(page->snapshot, {})); });
    response.status = 200;
    response.set_content_provider(page->text.size(), "text/plain; version=0.0.4; charset=utf-8",
                                  [page](size_t offset, size_t size, httplib::DataSink& sink) {
                                    return sink.write(page->text.data() + offset, size);
                                  });
  }

  Fd listener_;
  std::mutex mutex_;
  std::shared_ptr<Page> page_;
  std::jthread acceptor_;  // last, so that it has ended before the rest goes
};

Result<std::unique_ptr<MetricsServer>> MetricsServer::start(const std::string& listen) {
  auto engine = std::make_unique<Engine>(LW_TRY(open_listener(listen)));
  return std::unique_ptr<MetricsServer>(new MetricsServer(std::move(engine)));
}

MetricsServer::MetricsServer(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}

MetricsServer::~MetricsServer() = default;

std::string MetricsServer::address() const {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getsockname(engine_->listener(), address, &size);
  ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                       : fmt::format("{}:{}", host.data(), port.data());
}

void MetricsServer::publish(std::shared_ptr<const snapshot::Snapshot> snapshot) {
  auto page = std::make_shared<Page>();
  page->snapshot = std::move(snapshot);
  engine_->replace(std::move(page));
}

}  // namespace lw
