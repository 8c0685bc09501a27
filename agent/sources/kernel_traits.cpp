#include "sources/kernel_traits.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <bpf/btf.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

namespace lw {
namespace {

using Version = std::array<unsigned, 3>;

Version version_of(std::string_view release) {
  const std::vector<std::string> parts =
      absl::StrSplit(std::string(release), absl::ByAnyChar(".-+_"));
  Version version{};
  for (size_t i = 0; i < std::min(version.size(), parts.size()); ++i) {
    if (!absl::SimpleAtoi(parts[i], &version[i])) break;
  }
  return version;
}

using Types = std::unique_ptr<btf, void (*)(btf*)>;

Types types_of(const Roots& roots) {
  return {btf__parse_raw(btf_path(roots).c_str()), btf__free};
}

bool has_member(const btf* types, const char* record, std::string_view name) {
  const int id = btf__find_by_name_kind(types, record, BTF_KIND_STRUCT);
  if (id <= 0) return false;
  const btf_type* type = btf__type_by_id(types, id);
  return std::ranges::any_of(std::span(btf_members(type), btf_vlen(type)), [&](auto& member) {
    return btf__name_by_offset(types, member.name_off) == name;
  });
}

}  // namespace

std::string btf_path(const Roots& roots) {
  return roots.sys + "/kernel/btf/vmlinux";
}

bool hangs_on_limited_clock(std::string_view release, bool throttles_groups, bool destroys_timers) {
  const Version version = version_of(release);
  if (destroys_timers || version >= Version{6, 17, 8}) return false;
  return throttles_groups || version >= Version{6, 16, 0};
}

bool decodes_ibs(const Roots& roots) {
  const Types types = types_of(roots);
  return types && has_member(types.get(), "perf_sample_data", "sample_flags");
}

bool hangs_on_limited_clock(const Roots& roots) {
  const std::string release = read_value(roots.proc + "/sys/kernel/osrelease").value_or("");
  if (!hangs_on_limited_clock(release, true, false)) return false;  // whatever functions it has
  const Types types = types_of(roots);
  const auto has_function = [&](const char* name) {
    return types && btf__find_by_name_kind(types.get(), name, BTF_KIND_FUNC) > 0;
  };
  return hangs_on_limited_clock(release, has_function("perf_event_throttle_group"),
                                has_function("perf_swevent_destroy_hrtimer"));
}

}  // namespace lw
