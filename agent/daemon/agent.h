#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/options.h"
#include "sys/result.h"

namespace lw {

// A view that the agent's metrics show under its name.
struct NamedView {
  std::string name;
  filter::Expression filter;
  std::string cgroup;
  std::string place;  // in the config file, for messages
};

struct AgentSettings {
  Options options;
  std::string listen;
  std::optional<std::string> socket;
  std::optional<std::string> web_config;
  bool has_config = false;
  std::vector<NamedView> views;
  std::map<std::string, std::vector<std::string>> keys;  // the rest of the file, as it spells it
};

// Samples and answers until SIGINT or SIGTERM. Without a usable source it stays up, says why, and
// keeps trying. It calls `load` at the start, and again at each SIGHUP for the views.
Result<> run_agent(const std::function<Result<AgentSettings>()>& load);

}  // namespace lw
