#pragma once

#include <functional>
#include <memory>
#include <string>

#include "daemon/yaml_file.h"

struct ssl_ctx_st;

namespace lw {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

// From the value of tls_server_config; null if that sets nothing. `locate` turns each of its file
// names into a path.
Result<TlsContext> tls_context(const YamlFile& file, const YamlFile::Entry& section,
                               const std::function<std::string(const std::string&)>& locate);

}  // namespace lw
