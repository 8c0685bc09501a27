#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/options.h"
#include "cli/output.h"
#include "recording/report.h"
#include "sys/usage.h"

namespace lw::cli {
namespace {

// Says how far a long read has come: in place on a terminal, and in a log only now and then.
class Progress {
 public:
  ~Progress() {
    if (shown_ && on_terminal_) (void)write_all(STDERR_FILENO, "\r\33[K");
  }

  void show(uint64_t done, uint64_t total) {
    if (Clock::now() < next_) return;
    next_ = Clock::now() + (on_terminal_ ? 200ms : 10s);
    shown_ = true;
    const std::string text = total ? fmt::format("read {} of {} MB", done >> 20, total >> 20)
                                   : fmt::format("read {} MB", done >> 20);
    if (!on_terminal_) return tell(text);
    (void)write_all(STDERR_FILENO, "\rlinewatch: " + text);
  }

 private:
  bool on_terminal_ = ::isatty(STDERR_FILENO);
  bool shown_ = false;
  Time next_ = Clock::now() + 1s;
};

std::string build_id_cache(const Arguments& arguments) {
  if (arguments.build_id_cache) return *arguments.build_id_cache;
  if (const char* chosen = std::getenv("PERF_BUILDID_DIR")) return chosen;
  const char* home = std::getenv("HOME");
  return home ? std::string(home) + "/.debug" : "";
}

Result<snapshot::Snapshot> read_recording(const Arguments& arguments, recording::Origin origin) {
  std::error_code ignored;
  for (const auto& folder : {arguments.symfs, arguments.build_id_cache}) {
    if (!folder || std::filesystem::is_directory(*folder, ignored)) continue;
    return Error{*folder + " is not a directory", "Give --symfs and --buildid-dir a folder"};
  }
  const pmu::Request request = request_from(arguments);
  Progress progress;
  recording::Options options;
  options.line_size = arguments.double_lines ? 128 : 64;
  options.view = view_from(arguments);
  options.filter = LW_TRY(filter_from(arguments.filters));
  options.symfs = arguments.symfs.value_or("");
  options.build_id_cache = build_id_cache(arguments);
  options.progress = [&](uint64_t done, uint64_t total) { progress.show(done, total); };
  options.warn = [](const std::string& warning) { tell("warning: " + warning); };
  options.selection.filter = {request.ldlat.value_or(0), uint8_t(request.ops), request.user,
                              request.kernel};
  options.selection.pids = arguments.pids;
  if (arguments.cgroup) options.selection.cgroup = normal_cgroup_path(*arguments.cgroup);
  if (arguments.cpus) options.selection.cpus = LW_TRY(cpus_from(*arguments.cpus));
  allow_many_files();
  return recording::report(std::move(origin), options);
}

Result<snapshot::Snapshot> read_any(const Arguments& arguments, InputFile file) {
  struct stat status{};
  const bool is_directory = ::fstat(file.fd.get(), &status) == 0 && S_ISDIR(status.st_mode);
  const std::string head = is_directory ? "" : LW_TRY(read_head(file));
  if (is_directory || recording::is_recording(head)) {
    return read_recording(arguments, {std::move(file.fd), file.name, head});
  }
  Result<snapshot::Snapshot> saved = read_report(file, head);
  if (!saved) {
    // Only what starts like JSON was meant to be ours.
    const size_t first = head.find_first_not_of("\xef\xbb\xbf\xff\xfe \t\r\n");
    if (head.empty() || (first != std::string::npos && head[first] != '{')) {
      saved.error().fix =
          "Give the perf.data that `perf c2c record` wrote, unpacked if it is in "
          "an archive, or a report saved with --format json";
    }
    return saved;
  }
  const View view = view_from(arguments);
  const auto is_saved = [&](const GroupKeys& keys) {
    return std::ranges::contains(saved->groupings, keys, &snapshot::Grouping::keys);
  };
  if (!std::ranges::all_of(view.groupings, is_saved) || !arguments.filters.empty() ||
      !arguments.pids.empty() || arguments.cpus || arguments.cgroup ||
      !arguments.operations.empty() || arguments.ldlat || arguments.user_only ||
      arguments.kernel_only || arguments.double_lines || arguments.symfs ||
      arguments.build_id_cache || (arguments.show_all && !saved->show_all)) {
    return usage_error(
        file.name + " is a saved report, which no longer has its samples",
        "Give the options that select, filter or group to the command that takes them");
  }
  if (!arguments.sort.empty()) sort_findings(*saved, view.sort);
  return saved;
}

}  // namespace

Result<int> report(const Arguments& arguments) {
  if (arguments.input == "-" && arguments.baseline == "-") {
    return usage_error("standard input can hold only one report", "Name a file for the other");
  }
  if (arguments.pod) return usage_error("a file has no names of pods", "Select with --cgroup");
  InputFile file = LW_TRY(open_input(arguments.input.value_or("perf.data")));
  Output output = LW_TRY(Output::open(arguments));
  const snapshot::Snapshot snapshot = LW_TRY(read_any(arguments, std::move(file)));
  LW_TRY(output.write(snapshot));
  return 0;
}

}  // namespace lw::cli
