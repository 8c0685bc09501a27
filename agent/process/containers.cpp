#include "process/containers.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "process/cgroup_path.h"
#include "sys/files.h"

namespace lw {
namespace {

using Json = nlohmann::json;

constexpr size_t kShortId = 12;
constexpr size_t kMaxJsonBytes = 4 << 20;

// POD_NAMESPACE_CONTAINER-ID.log leads to .../NAMESPACE_POD_UID/CONTAINER/0.log. No name of a pod,
// a namespace or a container has an underscore.
std::optional<Containers::InPod> read_link(const std::filesystem::path& link) {
  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::read_symlink(link, ignored).parent_path();
  const std::vector<std::string> parts =
      absl::StrSplit(folder.parent_path().filename().string(), '_');
  if (parts.size() != 3) return std::nullopt;
  Containers::InPod found{.link = link.filename(),
                          .uid = parts[2],
                          .pod_namespace = parts[0],
                          .pod = parts[1],
                          .container = folder.filename()};
  const std::string start =
      fmt::format("{}_{}_{}-", found.pod, found.pod_namespace, found.container);
  if (const std::string name = link.stem(); name.starts_with(start))
    found.id = name.substr(start.size());
  return found;
}

Json read_json(const std::string& path) {
  return Json::parse(read_file(path, kMaxJsonBytes).value_or(""), nullptr, false);
}

std::string text_at(const Json& json, const char* pointer) {
  const Json::json_pointer place(pointer);
  return json.contains(place) && json[place].is_string() ? json[place].get<std::string>() : "";
}

}  // namespace

const std::vector<Containers::InPod>& Containers::in_pods() {
  const std::filesystem::path directory = links_directory();
  struct stat status{};
  // The times of files are coarse, so a recent change may not be the last with its time.
  if (::stat(directory.c_str(), &status) == 0 && status.st_ctime + 1 < listed_) return in_pods_;
  listed_ = std::time(nullptr);
  // A link's name has its container's id, so what it leads to does not change.
  std::vector<InPod> known = std::exchange(in_pods_, {});
  auto next = known.begin();
  for (const std::string& name : list_directory(directory)) {
    next = std::ranges::lower_bound(next, known.end(), name, {}, &InPod::link);
    if (next != known.end() && next->link == name) {
      in_pods_.push_back(std::move(*next++));
    } else if (auto found = read_link(directory / name)) {
      in_pods_.push_back(std::move(*found));
    }
  }
  return in_pods_;
}

std::string Containers::docker_name(const std::string& id) const {
  const std::string name = text_at(
      read_json(fmt::format("{}/var/lib/docker/containers/{}/config.v2.json", host_, id)), "/Name");
  return name.substr(name.starts_with('/'));
}

std::string Containers::podman_name(const std::string& id) const {
  for (const char* driver : {"overlay", "btrfs", "zfs", "vfs"}) {
    for (const char* file : {"containers.json", "volatile-containers.json"}) {
      const Json all = read_json(
          fmt::format("{}/var/lib/containers/storage/{}-containers/{}", host_, driver, file));
      for (const Json& container : all.is_array() ? all : Json::array()) {
        if (text_at(container, "/id") == id) return text_at(container, "/names/0");
      }
    }
  }
  return {};
}

Containers::Answer Containers::name(const std::string& cgroup_path) {
  const CgroupMarks marks = marks_in(cgroup_path);
  Answer answer{{.name = cgroup_path}, marks.pod_uid.empty()};
  WorkloadName& named = answer.workload;
  if (!marks.pod_uid.empty()) {
    for (const InPod& one : in_pods()) {
      if (one.uid != marks.pod_uid) continue;
      named = {one.pod_namespace + "/" + one.pod, one.pod_namespace, one.pod};
      if (one.id.size() < kShortId || !marks.pod_container.starts_with(one.id)) continue;
      named.container = one.container;
      named.name += "/" + one.container;
      return {named, true};
    }
    lacks_links_ = ::access(links_directory().c_str(), R_OK) != 0 && marks.container.empty();
    if (!named.pod.empty() || marks.container.empty()) return answer;
  }
  named.unit = marks.unit;
  if (marks.container.empty()) return answer;
  named.container =
      marks.runtime == "docker" ? docker_name(marks.container) : podman_name(marks.container);
  answer.is_final &= !named.container.empty();
  if (named.container.empty()) named.container = marks.container.substr(0, kShortId);
  named.name = fmt::format("{}/{}", marks.runtime, named.container);
  return answer;
}

}  // namespace lw
