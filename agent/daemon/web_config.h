#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

#include "daemon/passwords.h"
#include "sys/result.h"

struct ssl_ctx_st;

namespace lw {

// Who may use the metrics port, and how. The default is plain HTTP for anyone.
struct WebConfig {
  std::shared_ptr<ssl_ctx_st> tls;
  std::shared_ptr<Passwords> passwords =
      std::make_shared<Passwords>(std::map<std::string, std::string>{});
  std::map<std::string, std::string> headers;
};

// A file in the format of Prometheus's --web.config.file, with the certificates that it names.
class WebConfigFile {
 public:
  explicit WebConfigFile(std::string path) : path_(std::move(path)) {}

  Result<WebConfig> read();
  // Since the last read, whether or not that succeeded.
  [[nodiscard]] bool has_changed() const;

 private:
  using Stamp = std::array<int64_t, 4>;
  static Stamp stamp_of(const std::string& path);

  std::string path_;
  std::map<std::string, Stamp> stamps_;
};

}  // namespace lw
