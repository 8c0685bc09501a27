#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/commands.h"
#include "cli/validators.h"
#include "sys/cpus.h"

namespace lw::cli {
namespace {

// An option that may be repeated, and takes one word each time.
template <typename T>
CLI::Option* add_list(CLI::App& app, const char* name, std::vector<T>& values, const char* help) {
  return app.add_option(name, values, help)->allow_extra_args(false);
}

void add_roots(CLI::App& app, Arguments& to) {
  app.option_defaults()->group("In a container");
  app.add_option("--sysfs", to.roots.sys, "Stands in for /sys")->type_name("DIR");
  app.add_option("--procfs", to.roots.proc, "Stands in for /proc")->type_name("DIR");
  app.add_option("--hostfs", to.roots.host, "Stands in for the / of /var/log and /var/lib")
      ->type_name("DIR");
}

void add_uncore(CLI::App& app, Arguments& to) {
  app.option_defaults()->group("Beside memory bandwidth");
  add_list(app, "--uncore", to.uncore_events, "Also count these uncore events")
      ->delimiter(',')
      ->type_name("NAME,...");
  add_list(app, "--uncore-aliases", to.uncore_aliases, "Their names, as in perf's pmu-events JSON")
      ->type_name("FILE");
}

void add_filter(
    CLI::App& app, Arguments& to,
    const char* help = "Only the samples that match, such as 'mem_op == load, weight > 100'") {
  add_list(app, "--filter", to.filters, help)->type_name("EXPR");
}

void add_selection(CLI::App& app, Arguments& to) {
  app.option_defaults()->group("What to profile");
  auto* all = app.add_flag("-a,--all-cpus", to.whole_machine, "The whole machine");
  add_list(app, "-p,--pid", to.pids, "These processes, and the children that they start")
      ->delimiter(',')
      ->transform(whole_number(1, 1 << 22))
      ->type_name("PID,...")
      ->excludes(all);
  auto* cgroup =
      app.add_option("--cgroup", to.cgroup, "This cgroup and those below it")->type_name("PATH");
  app.add_option("--pod", to.pod, "This Kubernetes pod")
      ->transform(pod_name())
      ->type_name("NAMESPACE/NAME")
      ->excludes(cgroup);
  app.add_option("-C,--cpu", to.cpus, "Only on these CPUs, such as 0-3,8")->type_name("LIST");
  add_filter(app, to);
}

void add_ldlat(CLI::App& app, Arguments& to) {
  app.add_option("--ldlat", to.ldlat, "Only loads slower than this")
      ->transform(whole_number(0, 65535))
      ->type_name("CYCLES");
}

void add_kinds(CLI::App& app, Arguments& to) {
  add_list(app, "-t,--type", to.operations, "load, store or ldst; both by default")
      ->delimiter(',')
      ->transform(one_of({"load", "store", "ldst"}))
      ->type_name("OP,...");
  add_ldlat(app, to);
  auto* user = app.add_flag("-u,--all-user", to.user_only, "Only user code");
  app.add_flag("-k,--all-kernel", to.kernel_only, "Only kernel code")->excludes(user);
  app.add_flag("--double-cl", to.double_lines, "Treat each 128-byte pair of lines as one");
}

void add_events(CLI::App& app, Arguments& to) {
  app.option_defaults()->group("What to sample");
  add_kinds(app, to);
  add_list(app, "-e,--event", to.events, "A name from `linewatch list`, or pmu/term=value/")
      ->type_name("EVENT");
  auto* rate = app.add_option("-F,--freq", to.frequency, "Samples a second, on each CPU")
                   ->transform(whole_number(1, 1'000'000))
                   ->type_name("HZ");
  app.add_option("-c,--count", to.period, "One sample in N events, or N nanoseconds of the timer")
      ->transform(whole_number(1, uint64_t{1} << 47))
      ->type_name("N")
      ->excludes(rate);
}

void add_source(CLI::App& app, Arguments& to) {
  app.add_option("--source", to.source, "auto (the default), hardware, pebs, ibs, spe or timer")
      ->transform(one_of({"auto", "hardware", "pebs", "ibs", "spe", "timer"}))
      ->type_name("NAME");
  app.add_flag("--no-watchpoints", to.no_watchpoints, "Never confirm a line with watchpoints");
}

void add_sampling(CLI::App& app, Arguments& to) {
  add_selection(app, to);
  add_events(app, to);
  add_source(app, to);
  add_uncore(app, to);
  add_roots(app, to);

  app.option_defaults()->group("");  // hidden: for tests and benchmarks
  app.add_option("--drain-interval", to.drain_milliseconds)->check(amount_of("ms", 60'000));
  app.add_option("--allocate-cpus", to.allocate_cpus)->transform(whole_number(1, kMaxCpus));
}

void add_report(CLI::App& app, Arguments& to) {
  app.option_defaults()->group("The report");
  app.add_option("--format", to.format, "text (the default), json or html")
      ->transform(one_of({"text", "json", "html"}))
      ->type_name("FORMAT");
  app.add_flag("--show-all", to.show_all, "Each line on its own, however little it costs");
  add_list(app, "--sort", to.sort,
           "Order findings by share (the default), hitm, local_hitm, remote_hitm,\n"
           "peer or samples; group all samples by process, pid, workload,\n"
           "function, module or level")
      ->delimiter(',')
      ->transform(sort_key())
      ->type_name("KEY,...");
  app.add_option("-o,--output", to.output, "Write it to this file")->type_name("FILE");
  app.add_option("--baseline", to.baseline, "Compare with an earlier JSON report")
      ->type_name("FILE");
}

CLI::Option* add_socket(CLI::App& app, Arguments& to, const char* help) {
  return app.add_option("--socket", to.socket, help)->type_name("PATH");
}

void define_run(CLI::App& app, Arguments& to) {
  app.add_option("command", to.command, "The command and its arguments")->type_name("");
  app.positionals_at_end();
  add_sampling(app, to);
  add_report(app, to);
  app.footer(R"(Examples:
  linewatch run -- ./server --threads 8             # profile a command and its children
  linewatch run --format json -o old.json -- ./app  # save the answer
  linewatch run --baseline old.json -- ./app        # did the fix work?
  linewatch run -p 4100 -- ./load-test              # profile a server while a test runs)");
}

void define_top(CLI::App& app, Arguments& to) {
  auto* duration = app.add_option("--duration", to.duration, "Print one report after this time")
                       ->check(amount_of("seconds", 1e8))
                       ->type_name("SECONDS");
  auto* since = app.add_option("--since", to.since, "The agent's past findings; up to 15m")
                    ->transform(time_up_to(15))
                    ->expected(0, 1)
                    ->default_str("15m")
                    ->type_name("TIME")
                    ->excludes(duration);
  auto* socket = add_socket(app, to, "Attach to the agent there, or else fail");
  app.add_flag("--standalone", to.standalone, "Sample by itself, even beside an agent")
      ->excludes(socket, since);
  add_sampling(app, to);
  add_report(app, to);
  app.footer(R"(Examples:
  linewatch top                                     # the whole machine, live
  linewatch top -p 4100 --duration 10               # one report on one process
  linewatch top --pod shop/cart-0                   # one pod of this node
  linewatch top --since 10m                         # what the agent found before you came
  linewatch top --filter 'mem_lvl > l2, weight > 100' --sort function,level --duration 10
  linewatch top --cgroup /system.slice/db.service --duration 30 --format html -o db.html)");
}

void define_serve(CLI::App& app, Arguments& to) {
  app.add_option("--listen", to.listen, "Where to answer; 127.0.0.1:10064 by default")
      ->type_name("HOST:PORT");
  add_socket(app, to, "Where `top` attaches; /run/linewatch.sock by default");
  app.add_option("--config", to.config, "YAML with these options, and views that SIGHUP reloads")
      ->type_name("FILE");
  app.add_option("--web-config,--web.config.file", to.web_config,
                 "TLS and passwords, in Prometheus's format")
      ->type_name("FILE");
  add_sampling(app, to);
  app.footer(R"(Examples:
  linewatch serve                                   # the whole machine, on loopback
  linewatch serve --config /etc/linewatch.yaml
  linewatch serve --listen :10064 --cgroup /kubepods.slice)");
}

void define_report(CLI::App& app, Arguments& to) {
  app.add_option("file,-i,--input", to.input, "perf.data by default; - for standard input")
      ->type_name("FILE");
  add_selection(app, to);
  app.get_option("--pod")->group("");  // hidden: it is there only to be refused with a reason
  app.option_defaults()->group("Which samples of a recording");
  add_kinds(app, to);
  app.option_defaults()->group("Where a recording's binaries are");
  app.add_option("--symfs", to.symfs, "Stands in for the recorded machine's /")->type_name("DIR");
  app.add_option("--buildid-dir", to.build_id_cache, "perf's build-id cache; ~/.debug by default")
      ->type_name("DIR");
  add_report(app, to);
  app.footer(R"(Examples:
  perf c2c record -- ./app && linewatch report      # from perf.data
  linewatch report -i db.data --show-all --sort hitm  # perf c2c's table
  linewatch report old.json --format html -o old.html
  linewatch report new.json --baseline old.json     # what changed?)");
}

void add_plain_format(CLI::App& app, Arguments& to) {
  app.add_option("--format", to.format, "text (the default) or json")
      ->transform(one_of({"text", "json"}))
      ->type_name("FORMAT");
}

void define_list(CLI::App& app, Arguments& to) {
  app.add_flag("-v,--verbose", to.verbose, "With each event's encoding");
  add_ldlat(app, to);
  add_filter(app, to, "Count as available only the events that can serve this filter");
  add_plain_format(app, to);
  add_uncore(app, to);
  add_roots(app, to);
  app.footer(R"(Examples:
  linewatch list                                    # the names that -e takes
  linewatch list -v --ldlat 150                     # what would be opened)");
}

void define_doctor(CLI::App& app, Arguments& to) {
  add_source(app, to);
  add_filter(app, to, "Also check that this machine can serve this filter");
  add_plain_format(app, to);
  add_roots(app, to);
  app.footer(R"(Examples:
  linewatch doctor                                  # profile a contended loop, check the answer
  linewatch doctor --format json                    # for a bug report; it holds no address)");
}

struct Command {
  const char* name;
  const char* job;
  void (*define)(CLI::App&, Arguments&);
  Result<int> (*action)(const Arguments&);
};

constexpr std::array kCommands = {
    Command{"run", "Profile a command, report, and exit with its status", define_run, run},
    Command{"top", "Watch what is running, live or for one report", define_top, top},
    Command{"serve", "Keep profiling, and publish metrics for Prometheus", define_serve, serve},
    Command{"report", "Report from a perf.data, or show a saved report", define_report, report},
    Command{"list", "Show the memory events, and whether this machine has them", define_list, list},
    Command{"doctor", "Test linewatch on this machine, and say what to fix", define_doctor, doctor},
};

}  // namespace

Result<Arguments> parse_arguments(const std::vector<std::string>& words) {
  Arguments arguments{.words = words};
  CLI::App app("Finds the cache lines that CPUs fight over, and says what to change.", "linewatch");
  app.set_version_flag("-V,--version", "linewatch " LINEWATCH_VERSION);
  app.require_subcommand(0, 1);
  app.footer("`linewatch COMMAND --help` has a command's options and examples.");
  for (const Command& command : kCommands) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.job)->group("Commands");
    command.define(*subcommand, arguments);
    subcommand->callback([&] { arguments.action = command.action; });
  }
  // CLI11 hands what follows -- to the parent, whose options and commands it might resemble.
  const auto dashes = std::ranges::find(words, "--");
  const bool has_command = dashes != words.end() && words[0] == "run";
  try {
    app.parse(std::vector(std::reverse_iterator(has_command ? dashes : words.end()), words.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Arguments{};
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    return usage_error(
        error.what(),
        fmt::format("See `linewatch {}--help`", chosen.empty() ? "" : chosen[0]->get_name() + " "));
  }
  if (!arguments.action) return usage_error("no command given", "See `linewatch --help`");
  if (has_command) {
    // After the command's first word, -- is one of its arguments.
    arguments.command.insert(arguments.command.end(), dashes + arguments.command.empty(),
                             words.end());
  }
  for (const CLI::Option* option : app.get_subcommands()[0]->get_options()) {
    if (option->count()) arguments.flags.push_back(option->get_single_name());
  }
  return arguments;
}

std::vector<Flag> flags_of_serve() {
  Arguments unused;
  CLI::App app;
  app.set_help_flag();
  define_serve(app, unused);
  std::vector<Flag> flags;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_single_name() == "config") continue;
    flags.push_back({option->get_single_name(), option->get_expected_min() > 0,
                     option->get_expected_max() > 1});
  }
  return flags;
}

}  // namespace lw::cli
