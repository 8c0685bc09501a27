#pragma once

#include <string>
#include <vector>

#include "snapshot/view.h"
#include "sys/result.h"

// What `top` and the agent say over the control socket. A connection has at most one view, which
// ends with it. Every request is a POST; reports come back as the JSON that users get.
namespace lw::protocol {

inline constexpr const char* kDefaultSocket = "/run/linewatch.sock";

inline constexpr const char* kOpen = "/view/open";  // takes a Wish, and replaces the view
inline constexpr const char* kLook = "/view/look";
inline constexpr const char* kEnd = "/view/end";     // kUnfinished while names are still to come
inline constexpr const char* kHistory = "/history";  // takes a Wish
inline constexpr const char* kPing = "/ping";
inline constexpr int kUnfinished = 202;

// A connection that asks nothing for this long is closed.
inline constexpr unsigned kPatienceSeconds = 30;

// The errno of the error by which an agent says that it does not sample what is wished for.
inline constexpr int kNotCovered = ENOTSUP;

struct Wish {
  std::string filter;
  std::string scope;  // a filter for -C, -u, -k and --ldlat
  std::vector<int> pids;
  uint64_t pid_namespace = 0;
  std::string cgroup;
  unsigned ops = LW_OP_RMW;
  std::string source = "auto";
  bool insists = false;  // on an agent that samples less than this
  unsigned frequency = 0;
  bool watchpoints = true;
  bool double_lines = false;
  double half_life_seconds = 0;  // 0 for none
  double since_seconds = 0;
  View report;
};

std::string encode(const Wish& wish);
Result<Wish> decode_wish(const std::string& text);

std::string encode(const Error& error);
Error decode_error(const std::string& text);

}  // namespace lw::protocol
