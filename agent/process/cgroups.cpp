#include "process/cgroups.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <fts.h>
#include <mntent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <memory>

namespace lw {
namespace {

constexpr std::array kPreferred = {"name=systemd", "pids", "memory", "cpu", "perf_event"};

// One line of /proc/PID/cgroup.
struct Membership {
  unsigned id = 0;
  std::string controllers;
  std::string path;
};

std::vector<Membership> memberships(const std::string& file) {
  std::vector<Membership> all;
  const std::string text = read_value(file).value_or("");
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (unsigned id = 0; parts.size() == 3 && absl::SimpleAtoi(parts[0], &id)) {
      all.push_back({id, parts[1], parts[2]});
    }
  }
  return all;
}

bool lists(const std::string& list, const std::string& word) {
  return ("," + list + ",").find("," + word + ",") != std::string::npos;
}

uint64_t tagged(const Hierarchy& hierarchy, uint64_t inode) {
  return hierarchy.id ? inode | LW_CGROUP_V1 : inode;
}

}  // namespace

uint64_t id_at(const Hierarchy& hierarchy, const std::string& directory) {
  struct stat status{};
  if (::stat(directory.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return 0;
  return status.st_dev == hierarchy.device ? tagged(hierarchy, status.st_ino) : 0;
}

void walk_cgroups(const Hierarchy& hierarchy, std::string root,
                  const std::function<void(const std::string&, uint64_t)>& visit) {
  std::array<char*, 2> roots = {root.data(), nullptr};
  const std::unique_ptr<FTS, int (*)(FTS*)> tree(
      ::fts_open(roots.data(), FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, nullptr),
      ::fts_close);
  while (const FTSENT* entry = tree ? ::fts_read(tree.get()) : nullptr) {
    if (entry->fts_info == FTS_D) visit(entry->fts_path, tagged(hierarchy, entry->fts_ino));
  }
}

std::optional<std::string> cgroup_of(const std::string& task, const Hierarchy& hierarchy) {
  for (const Membership& membership : memberships(task + "/cgroup")) {
    if (membership.id == hierarchy.id) return membership.path;
  }
  return std::nullopt;
}

std::string namespace_root(const std::string& proc, const Hierarchy& hierarchy) {
  const std::string own = cgroup_of(proc + "/self", hierarchy).value_or("/");
  const auto holds_us = [](const std::string& directory) {
    return std::ranges::contains(members_of(directory), ::getpid());
  };
  if (holds_us(hierarchy.mount + own)) return {};
  const std::string end = own == "/" ? "" : own;
  std::string root;
  walk_cgroups(hierarchy, hierarchy.mount, [&](const std::string& directory, uint64_t) {
    if (!root.empty() || !directory.ends_with(end) || !holds_us(directory)) return;
    root = directory.substr(0, directory.size() - end.size()).substr(hierarchy.mount.size());
  });
  return root;
}

uint64_t own_memory_limit(const Roots& roots) {
  uint64_t least = UINT64_MAX;
  for (const Hierarchy& hierarchy : mounted_hierarchies(roots)) {
    if (hierarchy.id && !lists(hierarchy.controllers, "memory")) continue;
    const char* file = hierarchy.id ? "/memory.limit_in_bytes" : "/memory.max";
    std::string path = namespace_root(roots.proc, hierarchy) +
                       cgroup_of(roots.proc + "/self", hierarchy).value_or("/");
    for (;; path.resize(path.rfind('/'))) {
      least = std::min<uint64_t>(least, read_number(hierarchy.mount + path + file).value_or(-1));
      if (path.find('/') == std::string::npos) break;
    }
  }
  return least;
}

std::vector<Hierarchy> mounted_hierarchies(const Roots& roots) {
  const std::vector<Membership> own = memberships(roots.proc + "/self/cgroup");
  const bool perf_on_v1 = std::ranges::any_of(
      own, [](const Membership& member) { return lists(member.controllers, "perf_event"); });

  std::vector<Hierarchy> found;
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(
      ::setmntent((roots.proc + "/self/mounts").c_str(), "re"), ::endmntent);
  while (const mntent* mount = mounts ? ::getmntent(mounts.get()) : nullptr) {
    const std::string type = mount->mnt_type;
    struct stat status{};
    if (!type.starts_with("cgroup") || ::stat(mount->mnt_dir, &status) != 0) continue;
    if (type == "cgroup2") found.push_back({mount->mnt_dir, status.st_dev, 0, "", !perf_on_v1});
    for (const Membership& member : own) {
      const std::string first = member.controllers.substr(0, member.controllers.find(','));
      if (type == "cgroup" && member.id && lists(mount->mnt_opts, first)) {
        found.push_back({mount->mnt_dir, status.st_dev, member.id, member.controllers,
                         lists(member.controllers, "perf_event")});
      }
    }
  }
  std::ranges::stable_sort(found, {}, [&](const Hierarchy& hierarchy) {
    const auto* rank = std::ranges::find_if(
        kPreferred, [&](const char* name) { return lists(hierarchy.controllers, name); });
    return std::tuple(hierarchy.id != 0, !hierarchy.mount.starts_with(roots.sys), rank);
  });
  return found;
}

Result<Cgroup> find_cgroup(const Roots& roots, const std::string& path) {
  const std::vector<Hierarchy> hierarchies = mounted_hierarchies(roots);
  for (const bool below_root : {false, true}) {
    for (const Hierarchy& hierarchy : hierarchies) {
      const std::string directory = below_root ? hierarchy.mount + "/" + path : path;
      if (const uint64_t id = id_at(hierarchy, directory)) return Cgroup{hierarchy, directory, id};
    }
  }
  return Error{.message = fmt::format("there is no cgroup '{}'", path),
               .fix = fmt::format("Give its directory under {}/fs/cgroup, or its path as "
                                  "/proc/PID/cgroup shows it",
                                  roots.sys),
               .code = ENOENT};
}

std::string path_of(const Cgroup& cgroup) {
  std::error_code ignored;
  return normal_cgroup_path(
      std::filesystem::relative(cgroup.directory, cgroup.hierarchy.mount, ignored));
}

std::string normal_cgroup_path(const std::string& path) {
  std::string normal = std::filesystem::path("/" + path + "/").lexically_normal();
  while (normal.starts_with("//")) normal.erase(0, 1);
  if (normal.size() > 1) normal.pop_back();
  return normal;
}

bool is_within(std::string_view path, std::string_view ancestor) {
  return path == ancestor || ancestor == "/" ||
         (path.starts_with(ancestor) && path[ancestor.size()] == '/');
}

std::vector<int> members_of(const std::string& directory) {
  std::vector<int> pids;
  const std::string text = read_value(directory + "/cgroup.procs").value_or("");
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (int pid = 0; absl::SimpleAtoi(line, &pid) && pid > 0) pids.push_back(pid);
  }
  return pids;
}

}  // namespace lw
