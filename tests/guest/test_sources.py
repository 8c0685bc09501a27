"""The agent takes the best source that works, holds its cost, and says what it passed over."""

import json

from guest.lab import streams
from guest.lab.cgroups import MOUNTS, new_cgroup
from guest.lab.product import accounted, linewatch, profile, report_of, sampled_counters, serve
from guest.lab.profiles import KERNELS, Spec, on, on_specs
from guest.lab.script import Row, opened_events, play, player
from guest.lab.tools import make_busy
from harness import in_cgroup, wait_for

SPIN = ["taskset", "0x1", "sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"]
SPIN_FOR_EVER = ["sh", "-c", "while :; do :; done"]


def states(report):
    return [(source["source"], source.get("reason", "up")) for source in report["sources"]]


def states_in(metrics):
    series = metrics.select("linewatch_source_up")
    return {s.labels["source"]: "up" if s.value else s.labels["reason"] for s in series}


def refusal(guest, command):
    """The one line with which the command fails."""
    job = guest.start(command)
    assert job.wait() == 1 and not job.stdout
    return job.stderr


def assert_the_timer_stands_in(guest, source, reason):
    report = report_of(guest.start(linewatch("run", "--", *SPIN)))
    assert report["source"] == "timer"
    assert states(report) == [(source, reason), ("timer", "up")]
    books = accounted(report)
    assert books["counted"] > 0 and 2 * books["taken"] == sum(books.values())
    return report


@on("no_pmu")
def test_without_a_pmu_the_timer_is_taken(guest):
    assert_the_timer_stands_in(guest, "hardware", "no_pmu")
    assert "no memory PMU" in refusal(guest, "linewatch run --source hardware -- true")
    events = json.loads(guest.run("linewatch list --format json"))["events"]
    assert len(events) == 24 and not any(event["available"] for event in events)


@on("sapphire_rapids")
def test_a_pmu_that_does_not_open_is_passed_over(guest):
    make_busy(guest)
    report = assert_the_timer_stands_in(guest, "pebs", "busy")
    assert "Device or resource busy" in report["sources"][0]["detail"]
    assert states_in(serve(guest).scrape()) == {"pebs": "busy", "timer": "up"}
    assert "Stop the other tool" in refusal(guest, "linewatch run -e mem-loads -- true")


if "5.10" in KERNELS:

    @on_specs(Spec("5.10", "zen3"))
    def test_ibs_is_passed_over_where_the_driver_decodes_nothing(guest):
        report = assert_the_timer_stands_in(guest, "ibs", "old_kernel")
        assert "does not decode" in report["sources"][0]["detail"]


@on("zen3")
def test_no_watchpoint_is_set_on_a_release_that_would_hang(guest):
    release = "/proc/sys/kernel/osrelease"
    guest.change(["mount", "--bind", guest.put("6.17.1-300\n"), release], undo=f"umount {release}")
    report, _ = profile(guest, player(guest, streams.contended(guest.spec, 1000), touch=100))
    assert report["watchpoints"]["bursts"] == 0 and "can hang" in str(report["notes"])
    assert [line["verdict"] for line in report["lines"]] == ["false_sharing"]


@on("alder_lake")
def test_without_btf_commands_fail_and_the_agent_says_why(guest):
    guest.change("mount -t tmpfs none /sys/kernel/btf", undo="umount /sys/kernel/btf")
    message = refusal(guest, "linewatch run -- echo ran")
    assert message.count("no BTF") == 1 and "CONFIG_DEBUG_INFO_BTF" in message

    agent = serve(guest)
    assert states_in(agent.scrape()) == {"pebs": "no_btf", "timer": "no_btf"}
    assert "CONFIG_DEBUG_INFO_BTF" in agent.job.stderr


@on("no_pmu")
def test_nohz_full_cpus_are_left_alone_unless_named(guest):
    assert guest.run("cat /sys/devices/system/cpu/nohz_full") == "1\n"
    for cpu in (0, 1):
        cgroup = new_cgroup(guest, MOUNTS["v2"][0] / f"on{cpu}")
        guest.start(["taskset", hex(1 << cpu), *in_cgroup(cgroup, SPIN_FOR_EVER)])

    def samples(metrics, workload):
        return sum(s.value for s in metrics.select("linewatch_samples_total", workload=workload))

    agent = serve(guest)
    metrics = agent.scrape_until(lambda m: samples(m, "/on0") >= 50, "samples of CPU 0")
    assert metrics.total("linewatch_sampled_cpus") == 1
    assert samples(metrics, "/on1") == 0
    assert "nohz_full (1) are not sampled" in agent.job.stderr
    agent.stop()

    serve(guest, "-C", "0,1").scrape_until(lambda m: samples(m, "/on1"), "samples of CPU 1")


def ticks_of_cpu_1(guest):
    """How many timer interrupts it gets while a second's worth come due."""
    text = guest.run("grep LOC: /proc/interrupts; sleep 1; grep LOC: /proc/interrupts")
    before, after = (int(line.split()[2]) for line in text.splitlines())
    return after - before


@on("nohz_full")
def test_hardware_events_leave_the_tick_of_nohz_full_cpus_off(guest):
    guest.start(["taskset", "0x2", *SPIN_FOR_EVER])
    agent = serve(guest)
    assert {(event["cpu"], event["freq"]) for event in opened_events(guest)} == {("0", "0")}
    wait_for(lambda: ticks_of_cpu_1(guest) < 10, "the tick to stop", 30)
    taken = play(guest, [Row(streams.dram(guest.spec), 1000)])
    assert sampled_counters(agent.scrape_after(taken))["loads"] == 1000
    agent.stop()

    # One event with a frequency, on any CPU, keeps them all ticking.
    agent = serve(guest, "-F", 251)
    assert "keeps the tick running" in agent.job.stderr
    assert ticks_of_cpu_1(guest) >= 10


# The stand-in's events a second, over which a frequency gives a period.
EVENT_RATE = 16_000_000


@on("zen5_ldlat")
def test_the_rate_falls_when_sampling_costs_too_much_and_estimates_keep_their_meaning(guest):
    def rate(metrics):
        return int(metrics.total("linewatch_event_sample_rate_hertz"))

    agent = serve(guest)
    full = rate(agent.scrape())
    flood = Row(streams.store(guest.spec), 10**9)
    guest.start(player(guest, [flood], rounds=10**7, per_nmi=32, pause_us=2000))
    lowest = full // 4 | 1
    agent.scrape_until(lambda m: rate(m) == lowest, "the lowest rate")

    play(guest, [Row(streams.dram(guest.spec), 1000, cpu=1)])
    metrics = agent.scrape_until(lambda m: sampled_counters(m).get("loads") == 1000, "the loads")
    assert metrics.total("linewatch_estimated_loads_total") == 1000 * (EVENT_RATE // lowest)
