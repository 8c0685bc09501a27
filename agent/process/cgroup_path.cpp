#include "process/cgroup_path.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

namespace lw {
namespace {

constexpr size_t kIdDigits = 64;
constexpr size_t kNone = std::string::npos;

// What stands before a container's id: in the same name, or as the directory above.
constexpr std::pair<std::string_view, std::string_view> kRuntimes[] = {
    {"docker-", "docker"},
    {"docker", "docker"},
    {"libpod-", "podman"},
    {"libpod-payload-", "podman"}};

// The UID in "pod1234-..." or "kubepods-burstable-pod1234_...". That of a static pod has no dashes.
std::string pod_uid_in(const std::string& name) {
  const size_t at = name.rfind("pod");
  if (at == kNone || (at && name[at - 1] != '-')) return {};
  const std::string uid = absl::StrReplaceAll(name.substr(at + 3), {{"_", "-"}});
  const bool is_uid =
      (uid.size() == 32 || uid.size() == 36) && uid.find_first_not_of("0123456789abcdef-") == kNone;
  return is_uid ? uid : "";
}

}  // namespace

CgroupMarks marks_in(const std::string& path) {
  CgroupMarks marks;
  std::string above;
  const std::vector<std::string> parts = absl::StrSplit(path, '/');
  for (const std::string& part : parts) {
    // containerd writes SLICE:PREFIX:ID where it and the kubelet have different cgroup drivers.
    const std::vector<std::string> words = absl::StrSplit(part, ':');
    for (const std::string& word : words) {
      const std::string name = word.substr(0, word.find('.'));
      const size_t id_at = name.size() - std::min(name.size(), kIdDigits);
      const bool has_id =
          name.size() >= kIdDigits && name.find_first_not_of("0123456789abcdef", id_at) == kNone;
      const std::string prefix = id_at ? name.substr(0, id_at) : above;
      above = name;
      if (marks.pod_uid.empty()) marks.pod_uid = pod_uid_in(name);
      if (!has_id) continue;
      if (!marks.pod_uid.empty()) {
        // conmon is CRI-O's monitor, beside the container.
        if (!prefix.ends_with("conmon-")) marks.pod_container = name.substr(id_at);
        return marks;
      }
      for (const auto& [known, runtime] : kRuntimes) {
        if (prefix != known || !marks.container.empty()) continue;
        marks.runtime = runtime;
        marks.container = name.substr(id_at);
      }
    }
    const bool is_unit = part.ends_with(".service") || part.ends_with(".scope");
    if (is_unit && marks.pod_uid.empty() && marks.container.empty()) marks.unit = part;
  }
  return marks;
}

}  // namespace lw
