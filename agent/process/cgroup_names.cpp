#include "process/cgroup_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "process/cgroup_path.h"

namespace lw {

CgroupNames::CgroupNames(const Roots& roots, const std::optional<Cgroup>& selected)
    : proc_(roots.proc), containers_(roots.host) {
  for (const Hierarchy& hierarchy :
       selected ? std::vector{selected->hierarchy} : mounted_hierarchies(roots)) {
    Tree& tree = hierarchy.id ? v1_ : v2_;
    if (!tree.hierarchy) tree = {hierarchy, namespace_root(proc_, hierarchy)};
  }
}

std::pair<uint64_t, std::string> CgroupNames::locate(const Tree& tree, int tid) const {
  const auto told =
      tree.hierarchy ? cgroup_of(fmt::format("{}/{}", proc_, tid), *tree.hierarchy) : std::nullopt;
  if (!told) return {};
  const std::string path = normal_cgroup_path(tree.namespace_root + *told);
  return {id_at(*tree.hierarchy, tree.hierarchy->mount + path), path};
}

uint64_t CgroupNames::id_of(int tid) const {
  const uint64_t id = v2_.hierarchy ? locate(v2_, tid).first : LW_ROOT_OF_V2;
  return id == LW_ROOT_OF_V2 && v1_.hierarchy ? locate(v1_, tid).first : id;
}

CgroupNames::Known& CgroupNames::find(uint64_t id, int member) {
  if (const auto known = known_.find(id); known != known_.end()) return known->second;
  if (!id) return unknown_;
  const Tree& tree = tree_of(id);
  if (!tree.hierarchy) return known_[id] = {"/"};
  if (auto [found, path] = locate(tree, member); found == id) return known_[id] = {std::move(path)};

  // The member has exited or moved.
  const Time start = Clock::now();
  if (!searching_.allows(start)) return unknown_;
  const std::string& mount = tree.hierarchy->mount;
  walk_cgroups(*tree.hierarchy, mount, [&](const std::string& directory, uint64_t other) {
    known_.try_emplace(other, Known{directory == mount ? "/" : directory.substr(mount.size())});
  });
  searching_.spend(start, Clock::now() - start);
  return knows(id) ? known_[id] : unknown_;
}

const WorkloadName& CgroupNames::workload(uint64_t id, int member) {
  Known& known = find(id, member);
  if (known.ask_again == Time::max()) return known.workload;
  if (const Time now = Clock::now(); now >= known.ask_again) {
    Containers::Answer answer = containers_.name(known.path);
    known.workload = std::move(answer.workload);
    known.ask_again = answer.is_final ? Time::max() : now + known.pause;
    known.pause = std::min<Duration>(2 * known.pause, 1min);
  }
  return known.workload;
}

std::vector<uint64_t> CgroupNames::ids(const std::string& path) const {
  std::vector<uint64_t> found;
  for (const std::optional<Hierarchy>& hierarchy : {v2(), v1()}) {
    if (!hierarchy) continue;
    const uint64_t id = id_at(*hierarchy, path) ?: id_at(*hierarchy, hierarchy->mount + "/" + path);
    if (id) found.push_back(id);
  }
  return found;
}

void CgroupNames::sweep() {
  absl::erase_if(known_, [&](const auto& entry) {
    const std::optional<Hierarchy>& hierarchy = tree_of(entry.first).hierarchy;
    return hierarchy && id_at(*hierarchy, hierarchy->mount + entry.second.path) != entry.first;
  });
}

void CgroupNames::add_notes(std::vector<std::string>& notes) const {
  if (!containers_.lacks_links()) return;
  notes.push_back(fmt::format("Pods have no names: {} cannot be read. In a container, mount it.",
                              containers_.links_directory()));
}

}  // namespace lw
