"""Nothing is lost silently: under drains, floods, scrapes, hotplug and competition for the PMU."""

from dataclasses import replace

from guest.lab import sources, streams
from guest.lab.product import (
    URL,
    accounted,
    accounted_in,
    accounting,
    as_text,
    nonzero,
    profile,
    sampled_counters,
    serve,
)
from guest.lab.profiles import on
from guest.lab.script import Row, counters, play, player, total
from guest.lab.tools import IBS, hold

RATE_LIMIT = "/proc/sys/kernel/perf_event_max_sample_rate"


@on("skylake", "zen4")
def test_accounting_is_exact_with_a_thousand_drains_a_second(guest):
    rows = streams.mixed(guest.spec, 300_000)
    report, taken = profile(guest, player(guest, rows), "--drain-interval", 1)
    assert taken == total(rows)
    assert accounted(report) == accounting(taken, counters(rows)["samples"])
    assert nonzero(report["totals"]) == counters(rows)


@on("skylake", "zen5")
def test_a_hot_line_survives_a_million_cold_ones(guest):
    half = 500_000
    cold = [
        Row(streams.dram(guest.spec), half, cpu, streams.COLD_LINES + 64 * half * cpu, stride=64)
        for cpu in (0, 1)
    ]
    rows = cold + streams.contended(guest.spec, 2500)
    report, taken = profile(guest, player(guest, rows, per_nmi=32, rounds=2500))

    assert accounted(report) == accounting(total(rows), total(rows))
    assert nonzero(report["totals"]) == counters(rows)
    assert 0 < sum(report["accounting"]["evicted"].values()) < taken
    [line] = report["lines"]
    assert (int(line["address"], 16), line["verdict"]) == (streams.HOT_LINE, "false_sharing")
    assert line["local_hitm"] >= 0.9 * 5000


@on("sapphire_rapids", "zen5")
def test_no_sample_is_lost_while_metrics_are_scraped_in_a_tight_loop(guest):
    # The NMIs interrupt the agent itself, at arbitrary points: one that arrived during a system
    # call on a BPF map would skip the program.
    on_cpu_1 = ["taskset", "0x2"]
    agent = serve(guest, "--drain-interval", 1, prefix=on_cpu_1)
    loop = f"while wget -q -O /dev/null {URL}/metrics; do echo; done"
    scraper = guest.start([*on_cpu_1, "sh", "-c", loop])
    row = Row(streams.dram(guest.spec), 2000, cpu=0)
    taken = 0
    while len(scraper.stdout) < 50 or taken < 50_000:
        assert scraper.running(), scraper.stderr
        taken += play(guest, [row], target=1, pause_us=200)

    metrics = agent.scrape_after(taken)
    assert accounted_in(metrics) == accounting(taken, taken)
    assert sampled_counters(metrics) == counters([replace(row, count=taken)])


@on("alder_lake", "zen4")
def test_a_cpu_taken_offline_and_back_is_sampled_again(guest):
    online = "/sys/devices/system/cpu/cpu1/online"
    row = Row(streams.dram(guest.spec), 1000, cpu=1)
    agent = serve(guest)

    def await_cpus(count):
        agent.scrape_until(lambda m: m.total("linewatch_sampled_cpus") == count, f"{count} CPUs")

    assert play(guest, [row]) == 1000
    guest.change(f"echo 0 > {online}", undo=f"echo 1 > {online}")
    await_cpus(1)
    guest.run(f"echo 1 > {online}")
    await_cpus(2)
    assert play(guest, [row]) == 1000

    # Too brief for the list of online CPUs to show, yet it detaches the events all the same.
    agent.job.signal("STOP")
    guest.run(f"echo 0 > {online}; echo 1 > {online}")
    agent.job.signal("CONT")
    assert play(guest, [row], await_=1 if guest.spec.is_amd else 2) == 1000
    assert sampled_counters(agent.scrape_after(3000)) == counters([row] * 3)


@on("alder_lake")
def test_a_hybrids_cpu_that_was_offline_at_the_start_is_sampled(guest):
    online = "/sys/devices/system/cpu/cpu1/online"
    listed = "/sys/bus/event_source/devices/cpu_atom/cpus"
    guest.change(f"echo 0 > {online}", undo=f"echo 1 > {online}")
    # As if the PMU had another CPU.
    guest.change(["mount", "--bind", guest.put("2\n"), listed], undo=f"umount {listed} || true")
    agent = serve(guest)
    guest.run(f"umount {listed}; echo 1 > {online}")
    agent.scrape_until(lambda m: m.total("linewatch_sampled_cpus") == 2, "both CPUs")
    assert play(guest, [Row(streams.dram(guest.spec), 1000, cpu=1)]) == 1000


@on("skylake", "zen4")
def test_throttling_shows(guest):
    guest.change(f"echo 2500 > {RATE_LIMIT}", undo=f"echo 10000000 > {RATE_LIMIT}")
    row = Row(streams.dram(guest.spec), 100_000)
    report, taken = profile(guest, player(guest, [row]))
    assert 0 < taken < row.count
    assert accounted(report) == accounting(taken, taken)
    assert report["accounting"]["throttles"] > 0
    assert "throttled" in as_text(report)

    agent = serve(guest)
    taken = play(guest, [row])
    metrics = agent.scrape_after(taken)
    assert accounted_in(metrics) == accounting(taken, taken)
    assert metrics.total("linewatch_kernel_sample_rate_limit_hertz") == 2500
    agent.scrape_until(lambda m: m.total("linewatch_throttles_total"), "a throttle")


def enabled_seconds(metrics):
    return metrics.total("linewatch_event_enabled_seconds_total")


@on("zen4")
def test_sharing_ibs_with_another_tool_shows(guest):
    for cpu in (0, 1):
        hold(guest, f"{IBS} cpu={cpu}")
    rows = [Row(sources.IBS_L1, 1000, cpu) for cpu in (0, 1)]
    report, _ = profile(guest, player(guest, rows, pause_us=5000))
    [event] = report["events"]
    assert 0 < event["running_seconds"] < 0.9 * event["enabled_seconds"]
    assert 0 < report["totals"]["samples"] < total(rows)
    assert "multiplexed" in as_text(report)

    metrics = serve(guest).scrape_until(lambda m: enabled_seconds(m) > 1, "a second of sampling")
    assert 0 < metrics.total("linewatch_event_running_seconds_total") < 0.9 * enabled_seconds(metrics)


@on("skylake")
def test_multiplexing_our_own_events_shows(guest):
    rows = [Row(sources.INTEL_L1, 1000, event=0x01D1)]
    events = "l1-hit,l2-hit,l3-hit,lfb,snp-hit,snp-hitm,snp-miss,snp-none"
    report, taken = profile(guest, player(guest, rows, touch=20_000), "-e", events)
    assert 0 < report["totals"]["load_l1_hit"] == taken < 1000
    running, enabled = (sum(e[f"{t}_seconds"] for e in report["events"]) for t in ("running", "enabled"))
    assert 0 < running < 0.6 * enabled
    assert "multiplexed" in as_text(report)


@on("zen5")
def test_a_pmu_held_by_another_tool_shows(guest):
    for cpu in (0, 1):
        hold(guest, f"{IBS} cpu={cpu} pinned=1")
    command = player(guest, [Row(sources.IBS_L1, 1000)], pause_us=1000)
    report, _ = profile(guest, command)
    [event] = report["events"]
    assert event["enabled_seconds"] > 0 == event["running_seconds"] == report["totals"]["samples"]
    assert "another tool holds the PMU" in as_text(report)

    metrics = serve(guest).scrape_until(enabled_seconds, "the events' times")
    assert metrics.total("linewatch_event_running_seconds_total") == 0
