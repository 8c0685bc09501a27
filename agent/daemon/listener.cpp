#include "daemon/listener.h"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <charconv>

namespace lw {
namespace {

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

// Whether the path is a socket on which nobody listens.
bool is_abandoned(const sockaddr_un& address) {
  struct stat status{};
  const Fd probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  return ::lstat(address.sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
         ::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
         errno == ECONNREFUSED;
}

}  // namespace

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

std::string address_of(const Fd& listener) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getsockname(listener.get(), address, &size);
  ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                       : fmt::format("{}:{}", host.data(), port.data());
}

Result<Fd> open_local_listener(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return usage_error(
        fmt::format("a socket's path takes 1 to {} bytes", sizeof address.sun_path - 1),
        "Give --socket another");
  }
  path.copy(address.sun_path, path.size());
  if (is_abandoned(address)) ::unlink(path.c_str());
  Fd fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // The file takes its mode from the socket, and so is never open to others.
  if (fd && ::fchmod(fd.get(), 0600) == 0 &&
      ::bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      ::listen(fd.get(), SOMAXCONN) == 0) {
    return fd;
  }
  Error error = system_error("cannot listen on " + path);
  error.fix = error.code == EADDRINUSE
                  ? "Another agent or a file has that path; choose another with --socket"
                  : "Give --socket a path in a directory that exists and can be written";
  return error;
}

}  // namespace lw
