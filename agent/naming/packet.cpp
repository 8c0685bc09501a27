#include "naming/packet.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace lw::naming {
namespace {

struct Envelope {
  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};

  Envelope(std::string_view bytes, bool with_fd)
      : data{const_cast<char*>(bytes.data()), bytes.size()} {
    if (!with_fd) return;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }
};

}  // namespace

bool send_packet(int socket, std::string_view bytes, int fd) {
  Envelope envelope(bytes, fd >= 0);
  if (cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  }
  return TEMP_FAILURE_RETRY(::sendmsg(socket, &envelope.header, MSG_NOSIGNAL)) >= 0;
}

std::optional<std::string> receive_packet(int socket, Fd* fd) {
  std::array<char, kMaxMessage> buffer;
  Envelope envelope({buffer.data(), buffer.size()}, fd != nullptr);
  const ssize_t got = TEMP_FAILURE_RETRY(::recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC));
  if (got <= 0) return std::nullopt;
  const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  if (fd && rights && rights->cmsg_type == SCM_RIGHTS) {
    int received = -1;
    std::memcpy(&received, CMSG_DATA(rights), sizeof received);
    *fd = Fd(received);
  }
  return std::string(buffer.data(), got);
}

}  // namespace lw::naming
