#include "daemon/web_config.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "daemon/tls.h"
#include "daemon/yaml_file.h"

namespace lw {
namespace {

using Pairs = std::map<std::string, std::string>;

constexpr std::string_view kSections[] = {"tls_server_config", "http_server_config",
                                          "basic_auth_users"};
constexpr std::string_view kHttpKeys[] = {"http2", "headers"};
constexpr std::string_view kHeaders[] = {"Content-Security-Policy", "Strict-Transport-Security",
                                         "X-Content-Type-Options", "X-Frame-Options",
                                         "X-XSS-Protection"};

Result<Pairs> users_of(const YamlFile& file, const YAML::Node& section) {
  Pairs users;
  for (const YamlFile::Entry& user : LW_TRY(file.entries_of(section, {}))) {
    users[user.key] = LW_TRY(file.values_of(user, false))[0];
    if (Passwords::is_hash(users[user.key])) continue;
    return file.at(user.mark, {"the password of " + user.key + " is not a bcrypt hash",
                               "Make one with `htpasswd -nBC 10 USER`"});
  }
  return users;
}

// http2 only allows what we never offer.
Result<Pairs> headers_of(const YamlFile& file, const YAML::Node& section) {
  Pairs headers;
  for (const YamlFile::Entry& entry : LW_TRY(file.entries_of(section, kHttpKeys))) {
    if (entry.key != "headers") continue;
    for (const YamlFile::Entry& header : LW_TRY(file.entries_of(*entry.value, kHeaders))) {
      headers[header.key] = LW_TRY(file.values_of(header, false))[0];
    }
  }
  return headers;
}

}  // namespace

WebConfigFile::Stamp WebConfigFile::stamp_of(const std::string& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return {int64_t(status.st_ino), status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

bool WebConfigFile::has_changed() const {
  return std::ranges::any_of(stamps_,
                             [](const auto& one) { return stamp_of(one.first) != one.second; });
}

Result<WebConfig> WebConfigFile::read() {
  stamps_ = {{path_, stamp_of(path_)}};
  const auto locate = [&](const std::string& name) {
    std::string path = std::filesystem::path(path_).parent_path() / name;
    stamps_[path] = stamp_of(path);
    return path;
  };
  const YamlFile file = LW_TRY(YamlFile::read(path_, "--web-config"));
  WebConfig config;
  for (const YamlFile::Entry& section : LW_TRY(file.entries_of(file.root(), kSections))) {
    if (section.key == "tls_server_config") {
      config.tls = LW_TRY(tls_context(file, section, locate));
    } else if (section.key == "http_server_config") {
      config.headers = LW_TRY(headers_of(file, *section.value));
    } else {
      config.passwords = std::make_shared<Passwords>(LW_TRY(users_of(file, *section.value)));
    }
  }
  return config;
}

}  // namespace lw
