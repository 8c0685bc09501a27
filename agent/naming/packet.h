#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sys/fd.h"

// Bytes and descriptors over a SOCK_SEQPACKET socket.
namespace lw::naming {

inline constexpr size_t kMaxMessage = 128 << 10;

// With a descriptor, if `fd` is one.
bool send_packet(int socket, std::string_view bytes, int fd = -1);
// Nothing once the peer has gone. A descriptor is accepted only if `fd` is given.
std::optional<std::string> receive_packet(int socket, Fd* fd = nullptr);

}  // namespace lw::naming
