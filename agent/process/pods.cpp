#include "process/pods.h"

#include <fmt/core.h>

#include <set>

#include "process/cgroup_path.h"
#include "process/containers.h"
#include "sys/spelling.h"

namespace lw {

Result<Cgroup> find_pod(const Roots& roots, const std::string& name) {
  Containers containers(roots.host);
  std::set<std::string> uids;  // a pod that was made anew has another
  std::set<std::string> names;
  for (const Containers::InPod& one : containers.in_pods()) {
    const std::string& whole = *names.insert(one.pod_namespace + "/" + one.pod).first;
    if (whole == name) uids.insert(one.uid);
  }
  for (const Hierarchy& hierarchy :
       uids.empty() ? std::vector<Hierarchy>{} : mounted_hierarchies(roots)) {
    std::optional<Cgroup> found;
    walk_cgroups(hierarchy, hierarchy.mount, [&](const std::string& directory, uint64_t id) {
      if (!found && uids.contains(marks_in(directory).pod_uid)) found = {hierarchy, directory, id};
    });
    if (found) return *found;
  }
  Error error{.message = fmt::format("no pod {} runs on this node", name),
              .fix = "`kubectl get pod -o wide` tells its node",
              .code = ENOENT};
  const auto near = nearest_word(name, std::vector<std::string_view>(names.begin(), names.end()));
  if (near && uids.empty()) error.fix = fmt::format("Did you mean {}?", *near);
  if (names.empty())
    error.fix = "Pods are found in " + containers.links_directory() + ", which has none";
  return error;
}

}  // namespace lw
