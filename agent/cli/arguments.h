#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sys/files.h"
#include "sys/result.h"

namespace lw::cli {

// The command line, as typed.
struct Arguments {
  // What to do; null once help or the version has been printed.
  Result<int> (*action)(const Arguments&) = nullptr;
  std::vector<std::string> words;
  std::vector<std::string> flags;  // the long names of those among the words
  Roots roots;

  // What to profile.
  std::vector<std::string> command;
  std::vector<int> pids;
  std::optional<std::string> cgroup;
  std::optional<std::string> pod;
  std::optional<std::string> cpus;
  std::vector<std::string> filters;
  bool whole_machine = false;
  bool user_only = false;
  bool kernel_only = false;

  // How to sample it.
  std::string source = "auto";
  std::vector<std::string> operations;
  std::vector<std::string> events;
  std::optional<unsigned> ldlat;
  std::optional<unsigned> frequency;
  std::optional<uint64_t> period;
  std::vector<std::string> uncore_events;
  std::vector<std::string> uncore_aliases;
  bool double_lines = false;
  bool no_watchpoints = false;
  std::optional<double> duration;
  std::optional<double> drain_milliseconds;
  unsigned allocate_cpus = 0;

  // Where the answer goes.
  std::string format = "text";
  bool show_all = false;
  std::vector<std::string> sort;
  std::optional<std::string> input;
  std::optional<std::string> symfs;
  std::optional<std::string> build_id_cache;
  std::optional<std::string> output;
  std::optional<std::string> baseline;
  bool verbose = false;

  // The agent.
  std::string listen = "127.0.0.1:10064";
  std::optional<std::string> socket;
  std::optional<std::string> config;
  std::optional<std::string> web_config;
  std::optional<double> since;  // in seconds
  bool standalone = false;
};

// `words` come after the program's name.
Result<Arguments> parse_arguments(const std::vector<std::string>& words);

struct Flag {
  std::string name;  // the long one, without its dashes
  bool takes_value = false;
  bool repeats = false;
};
// All but --config and --help.
std::vector<Flag> flags_of_serve();

}  // namespace lw::cli
