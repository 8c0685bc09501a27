#include "cli/options.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <sys/mount.h>

#include <algorithm>
#include <filesystem>

#include "process/pods.h"
#include "sys/fd.h"

namespace lw::cli {
namespace {

// Samples and perf events use the ids of our own pid namespace, so /proc must too. After a bare
// `unshare --pid` it does not: then we make one that is attached nowhere and goes with us.
Result<std::string> own_proc(const std::string& proc) {
  const auto status = read_value(proc + "/self/status");
  const auto ids = keyed_value(status.value_or(""), "NSpid");
  if (!ids || ids->find_first_of(" \t") == std::string::npos) return proc;

  static Fd mount;
  // A reload comes here again, while the old path is in use.
  const Fd context(mount ? -1 : ::fsopen("proc", FSOPEN_CLOEXEC));
  if (context && ::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0) {
    mount = Fd(::fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY));
  }
  if (mount) return fmt::format("{}/self/fd/{}", proc, mount.get());
  return Error{.message = proc + " belongs to another pid namespace",
               .fix = "Mount this namespace's own there, or run in the host's pid namespace"};
}

Result<> check_directory(const std::string& path, const char* option) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return {};
  return Error{.message = path + " is not a directory",
               .fix = fmt::format("Give {} the place where it is mounted", option)};
}

// A thread's id stands for its process.
Result<int> find_process(const Roots& roots, int id) {
  const std::string status = read_value(fmt::format("{}/{}/status", roots.proc, id)).value_or("");
  int pid = 0;
  if (absl::SimpleAtoi(keyed_value(status, "Tgid").value_or(""), &pid)) return pid;
  return Error{.message = fmt::format("there is no process {}", id),
               .fix = "Give -p the id that `ps` shows here, in linewatch's own pid namespace"};
}

Result<CpuList> find_cpus(const Roots& roots, const std::string& text) {
  CpuList cpus = LW_TRY(cpus_from(text));
  const CpuList present = system_cpus(roots, "present");
  for (const int cpu : cpus) {
    if (std::ranges::binary_search(present, cpu)) continue;
    return usage_error(fmt::format("there is no CPU {}", cpu),
                       "Give -C some of " + format_cpu_list(present));
  }
  return cpus;
}

Result<Selection> selection_from(const Roots& roots, const Arguments& arguments) {
  Selection selection;
  for (const int id : arguments.pids) {
    const int pid = LW_TRY(find_process(roots, id));
    if (!std::ranges::contains(selection.pids, pid)) selection.pids.push_back(pid);
  }
  if (arguments.cgroup) selection.cgroup = LW_TRY(find_cgroup(roots, *arguments.cgroup));
  if (arguments.pod) selection.cgroup = LW_TRY(find_pod(roots, *arguments.pod));
  if (arguments.cpus) selection.cpus = LW_TRY(find_cpus(roots, *arguments.cpus));
  return selection;
}

}  // namespace

pmu::Request request_from(const Arguments& arguments) {
  unsigned ops = 0;
  for (const std::string& name : arguments.operations) {
    ops |= name == "load" ? LW_OP_LOAD : name == "store" ? LW_OP_STORE : LW_OP_RMW;
  }
  return {.ops = ops ? ops : unsigned{LW_OP_RMW},
          .specs = arguments.events,
          .ldlat = arguments.ldlat,
          .user = !arguments.kernel_only,
          .kernel = !arguments.user_only,
          .period = arguments.period,
          .frequency = arguments.frequency.value_or(0)};
}

Result<CpuList> cpus_from(const std::string& text) {
  Result<CpuList> cpus = parse_cpu_list(text);
  if (cpus && !cpus->empty()) return cpus;
  return usage_error(fmt::format("-C \"{}\" is not a list of CPUs", text), "Write it like 0-3,8");
}

View view_from(const Arguments& arguments) {
  View view{arguments.show_all};
  GroupKeys keys;
  for (const std::string& key : arguments.sort) {
    if (std::ranges::contains(kSortKeys, key)) {
      view.sort = key;
    } else if (!std::ranges::contains(keys, key)) {
      keys.push_back(key);
    }
  }
  if (!keys.empty()) view.groupings = {keys};
  return view;
}

Result<filter::Expression> filter_from(const std::vector<std::string>& texts) {
  if (texts.empty()) return filter::Expression{};
  for (const std::string& text : texts) LW_TRY(filter::parse(text));
  return filter::parse(fmt::format("{}", fmt::join(texts, ", ")));
}

Result<Options> options_from(const Arguments& arguments) {
  filter::Expression filter = LW_TRY(filter_from(arguments.filters));
  LW_TRY(check_directory(arguments.roots.sys, "--sysfs"));
  LW_TRY(check_directory(arguments.roots.proc, "--procfs"));
  if (!arguments.roots.host.empty()) LW_TRY(check_directory(arguments.roots.host, "--hostfs"));
  Roots roots = arguments.roots;
  roots.proc = LW_TRY(own_proc(roots.proc));
  pmu::UncorePlan uncore =
      LW_TRY(pmu::plan_uncore(roots, arguments.uncore_aliases, arguments.uncore_events));
  Selection selection = LW_TRY(selection_from(roots, arguments));
  Options options{.roots = roots,
                  .selection = std::move(selection),
                  .request = request_from(arguments),
                  .filter = std::move(filter),
                  .uncore = std::move(uncore),
                  .source = arguments.source,
                  .watchpoints = !arguments.no_watchpoints,
                  .double_lines = arguments.double_lines,
                  .view = view_from(arguments),
                  .least_cpus = arguments.allocate_cpus};
  if (arguments.drain_milliseconds) {
    options.drain_interval = from_seconds(*arguments.drain_milliseconds / 1000);
  }
  return options;
}

}  // namespace lw::cli
