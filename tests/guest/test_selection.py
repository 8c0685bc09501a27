"""Exactly the selected samples are counted."""

import shlex

import pytest

from guest.lab import sources, streams
from guest.lab.cgroups import MOUNTS, new_cgroup
from guest.lab.product import (
    accounted,
    accounting,
    linewatch,
    nonzero,
    profile,
    report_of,
    sampled_counters,
    serve,
    top,
)
from guest.lab.profiles import on
from guest.lab.script import (
    KERNEL_CODE,
    KERNEL_DATA,
    Row,
    counters,
    opened_events,
    play,
    player,
    said,
    total,
)
from harness import in_cgroup


def assert_only(kept, report, taken):
    assert nonzero(report["totals"]) == counters(kept)
    assert accounted(report) == accounting(taken, total(kept))


def events_per_cpu(guest):
    """How many sampling events run on a CPU once linewatch has started."""
    return 1 if guest.spec.is_amd else 2


@on("skylake", "zen5", "zen5_ldst")
@pytest.mark.parametrize("op", ["load", "store"])
def test_by_operation(guest, op):
    rows = streams.mixed(guest.spec, 20_000)
    kept = [row for row in rows if getattr(row.source, f"is_{op}")]
    report, taken = profile(guest, player(guest, rows), "-t", op)

    assert_only(kept, report, taken)
    # Only plain IBS leaves the choice to BPF, and nothing of what that rejects gets any further.
    assert taken == total(rows if guest.spec.profile == "zen5" else kept)
    ops = {access["op"] for line in report["lines"] for access in line["accesses"]}
    assert ops - {"rmw"} == {op}


def around_150(spec):
    latencies = [(100, 1), (150, 20), (151, 300), (900, 4000)]
    loads = [Row(streams.dram(spec), count, latency=latency) for latency, count in latencies]
    return loads, Row(streams.store(spec), 50_000, latency=10)


@on("alder_lake", "zen4", "zen5_ldlat", "zen5_ldlat_ldst")
def test_ldlat_keeps_slower_loads_and_every_store(guest):
    loads, stores = around_150(guest.spec)
    report, taken = profile(guest, player(guest, [*loads, stores]), "--ldlat=150")
    assert_only([*loads[2:], stores], report, taken)


@on("zen5", "zen5_ldlat", "zen5_ldlat_ldst")
def test_ldlat_of_loads_alone_uses_the_hardware_where_it_can(guest):
    loads, stores = around_150(guest.spec)
    rows = [*loads, stores, Row(sources.IBS_L1, 7)]
    report, taken = profile(guest, player(guest, rows), "--ldlat=150", "-t", "load")
    assert_only(loads[2:], report, taken)
    assert taken == total(loads[2:] if "ldlat" in guest.spec.profile else rows)


@on("alder_lake", "zen4", "zen5_ldst")
@pytest.mark.parametrize("option", ["-u", "-k"])
def test_by_privilege(guest, option):
    user = streams.contended(guest.spec, 1000)
    kernel = streams.contended(guest.spec, 300, KERNEL_DATA, ip=KERNEL_CODE)
    kept = user if option == "-u" else kernel
    report, taken = profile(guest, player(guest, user + kernel), option)
    assert_only(kept, report, taken)
    assert [int(line["address"], 16) for line in report["lines"]] == [kept[0].address]


@on("alder_lake", "zen4")
def test_by_cpu(guest):
    rows = streams.mixed(guest.spec, 5000)
    with top(guest, "-C", 1) as report:
        taken = play(guest, rows)
    assert_only([row for row in rows if row.cpu == 1 and row.source.counters], report, taken)
    assert {event["cpu"] for event in opened_events(guest)} == {"1"}


def bystander(guest):
    """Plays stores for the rest of the test."""
    rows = [Row(streams.store(guest.spec), 10**6, cpu) for cpu in (0, 1)]
    return guest.start(player(guest, rows, rounds=10**5, pause_us=20_000))


def loads(guest, count):
    return [row for row in streams.contended(guest.spec, count) if row.source.is_load]


IN_NAMESPACE = ["/usr/bin/unshare", "--pid", "--fork", "--mount-proc"]


@on("skylake", "zen4")
@pytest.mark.parametrize("prefix", [[], IN_NAMESPACE], ids=["host", "pid_namespace"])
def test_run_follows_the_command_and_its_children_only(guest, prefix):
    bystander(guest)
    rows = loads(guest, 1000)
    command = shlex.join(player(guest, rows))
    # The second player is in a namespace below the agent's.
    script = f"{command}; {shlex.join(IN_NAMESPACE)} {command} >/dev/null"
    job = guest.start([*prefix, *linewatch("run", "--", "sh", "-c", script)])

    report = report_of(job)
    assert nonzero(report["totals"]) == counters(rows + rows)
    accesses = [access for line in report["lines"] for access in line["accesses"]]
    pids = {pid for access in accesses for pid in access["pids"]}
    assert len(pids) == 2 and said(job.stderr, "pid") in pids
    assert {access["function"] for access in accesses} == {"load_word"}


@on("skylake", "zen4")
@pytest.mark.parametrize("prefix", [[], IN_NAMESPACE], ids=["host", "pid_namespace"])
def test_by_pid(guest, prefix):
    bystander(guest)
    rows = loads(guest, 1000)
    # The player's threads exist first, and start once they are sampled.
    command = shlex.join(player(guest, rows, await_=events_per_cpu(guest)))
    script = f"{command} >&2 & {shlex.join(linewatch('top'))} -p $!"
    job = guest.start([*prefix, "sh", "-c", script])

    report = report_of(job)
    assert nonzero(report["totals"]) == counters(rows)
    [line] = report["lines"]
    assert {(a["function"], *a["pids"]) for a in line["accesses"]} == {
        ("load_word", said(job.stderr, "pid"))
    }


@on("skylake", "zen4", "zen3", "sapphire_rapids")
def test_by_cgroup_on_every_layout(guest):
    for mount in MOUNTS[guest.spec.cgroups]:
        chosen = new_cgroup(guest, mount / "chosen")
        places = {
            chosen: 100,
            new_cgroup(guest, chosen / "below"): 2000,
            new_cgroup(guest, mount / "chosen-not"): 30_000,
            mount: 7,
        }
        agent = serve(guest, "--cgroup", chosen)
        for path, count in places.items():
            guest.run(in_cgroup(path, player(guest, [Row(streams.dram(guest.spec), count)])))
        metrics = agent.scrape_until(lambda m: sampled_counters(m).get("loads", 0) >= 2100, "loads")
        guest.reset()

        series = metrics.select("linewatch_sampled_loads_total")
        counted = {s.labels["workload"]: s.value for s in series if s.value}
        assert counted == {"/chosen": 100, "/chosen/below": 2000}, mount
