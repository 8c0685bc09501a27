#pragma once

#include <string>

#include "sys/fd.h"

namespace lw {

// `listen` is HOST:PORT, [IPV6]:PORT or :PORT for every interface. Port 0 picks a free one.
Result<Fd> open_listener(const std::string& listen);
// The numeric address and the port in use.
std::string address_of(const Fd& listener);

// A Unix socket that only its owner may use. It replaces one that a dead agent left behind.
Result<Fd> open_local_listener(const std::string& path);

}  // namespace lw
