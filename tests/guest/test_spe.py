"""Live SPE, against a stand-in that writes a real AUX buffer."""

import pytest
from guest.lab import streams, tools
from guest.lab.cgroups import MOUNTS, new_cgroup
from guest.lab.product import (
    accounted,
    accounting,
    as_text,
    nonzero,
    profile,
    sampled_counters,
    serve,
    top,
)
from guest.lab.profiles import on
from guest.lab.script import ARENA, Row, counters, opened_events, play, player, said, total
from guest.lab.sources import Source
from harness import in_cgroup

LOAD, STORE = 2, 4
L1 = Source(LOAD, "loads load_l1_hit")
PEER = Source(LOAD, "loads load_l2_hit local_peer")
DRAM = Source(LOAD, "loads load_local_dram load_exclusive")
STORED = Source(STORE, "stores store_no_level")
CODES = {L1: 0, PEER: 9, DRAM: 14, STORED: 0}
# So that the agent keeps up with a script.
PACE = {"per_nmi": 8, "pause_us": 10_000, "await_": 1}


def row(source, count, cpu=0, address=ARENA, **settings):
    return Row(source, count, cpu, address, event=CODES[source], **settings)


def script(count):
    """False sharing on one line, and some traffic on others."""
    shared = [
        row(source, count, cpu, streams.HOT_LINE + 8 * cpu, latency=300)
        for cpu in (0, 1)
        for source in (PEER, STORED)
    ]
    return [*shared, row(L1, count + 1, latency=5), row(DRAM, count + 2, 1, streams.COLD_LINES, stride=64)]


@on("neoverse", "arm64")
@pytest.mark.parametrize("names_threads", [True, False])
def test_run_counts_and_judges_across_many_wraps(guest, names_threads):
    if not names_threads:
        tools.hide_threads(guest)
    rows = script(2000)  # four times what a CPU's buffer holds
    report, taken = profile(guest, player(guest, rows, **PACE), "--source", "spe")
    assert report["source"] == "spe" and report["accounting"]["throttles"] == 0
    assert accounted(report) == accounting(total(rows), total(rows)) and taken == total(rows)
    assert nonzero(report["totals"]) == counters(rows)
    [line] = report["lines"]
    assert (int(line["address"], 16), line["verdict"]) == (streams.HOT_LINE, "false_sharing")
    seen = {(a["offset"], a["function"], a["threads"], *a["cpus"]) for a in line["accesses"]}
    assert seen == {(8 * cpu, name, 1, cpu) for cpu in (0, 1) for name in ("load_word", "store_word")}


@on("neoverse", "arm64")
@pytest.mark.parametrize("kind, config", [("load", 1 << 33), ("store", 1 << 34), ("ldst", 3 << 33)])
def test_one_event_serves_each_type(guest, kind, config):
    rows = script(100)
    report, taken = profile(guest, player(guest, rows, rounds=10, await_=1), "-t", kind)
    wanted = [r for r in rows if kind == "ldst" or r.source.is_load == (kind == "load")]
    assert nonzero(report["totals"]) == counters(wanted) and taken == total(wanted)
    opened = [(event["cpu"], int(event["config"], 16) >> 32 << 32) for event in opened_events(guest)]
    assert opened == [("0", config), ("1", config)]


@on("neoverse", "arm64")
@pytest.mark.parametrize(
    "options, kept",
    [
        (["--filter", "mem_snoop == peer, cpu == 1, comm == play, uid == 0"], [2]),
        (["--ldlat", "200"], [0, 1, 2, 3]),
    ],
)
def test_filters(guest, options, kept):
    rows = script(100)
    report, taken = profile(guest, player(guest, rows, rounds=10, await_=1), *options)
    wanted = [rows[index] for index in kept]
    assert nonzero(report["totals"]) == counters(wanted)
    assert accounted(report) == accounting(taken, total(wanted))


@on("neoverse", "arm64")
@pytest.mark.parametrize("names_threads", [True, False])
def test_serve_tells_workloads_apart(guest, names_threads):
    if not names_threads:
        tools.hide_threads(guest)
    agent = serve(guest, "--no-watchpoints")
    scripts = {"/one": script(100), "/other": [row(DRAM, 150, cpu) for cpu in (0, 1)]}
    jobs = [
        guest.start(in_cgroup(new_cgroup(guest, MOUNTS["v2"][0] / name[1:]), player(guest, rows, **PACE)))
        for name, rows in scripts.items()
    ]
    metrics = agent.scrape_after(sum(said(job.output(), "taken") for job in jobs))
    for name, rows in scripts.items():
        assert sampled_counters(metrics, workload=name) == counters(rows)


@on("neoverse", "arm64")
def test_sampling_goes_on_after_a_full_buffer(guest):
    flood, later = [row(L1, 5000)], [row(DRAM, 300)]
    with top(guest, "-a") as report:
        fitted = 0
        while not fitted:  # The stop may catch the agent with the event turned off for a flush.
            guest.run("killall -CONT linewatch; sleep 0.2; killall -STOP linewatch")
            fitted = play(guest, flood, per_nmi=32)
        # It plays as soon as the event is on again, so there must be room by then.
        waiting = guest.start(player(guest, later, await_=1))
        guest.run("sleep 0.5; killall -CONT linewatch")
        assert said(waiting.output(), "taken") == total(later)
    assert 1000 < fitted < total(flood)
    assert nonzero(report["totals"]) == counters([row(L1, fitted), *later])
    assert report["accounting"]["throttles"] == 1
    assert report["accounting"]["lost"]["damaged"] <= 1  # the record that did not fit
    assert "SPE's buffer was full 1 time" in as_text(report)
