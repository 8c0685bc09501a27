"""Several views of one stream of hardware samples."""

import contextlib
from dataclasses import replace

from guest.lab import sources, streams
from guest.lab.product import accounted_in, accounting, nonzero, sampled_counters, serve, top
from guest.lab.profiles import on
from guest.lab.script import ARENA, Row, counters, opened_events, play


@on("zen4", "zen5")
def test_two_clients_and_the_agent_each_count_their_share(guest):
    rows = streams.mixed(guest.spec, 10_000)
    rows = [replace(row, period=16) for row in rows]
    agent = serve(guest, "--no-watchpoints")
    taken = play(guest, rows)
    with top(guest, "--filter", "mem_op == store") as stores:
        taken += play(guest, rows)
        with top(guest, "--filter", "mem_snoop == hitm && cpu == 1", "--sort", "mem") as hitms:
            taken += play(guest, rows)
            agent.scrape_until(lambda m: m.total("linewatch_attached_views") == 2, "two views")
    taken += play(guest, rows)
    metrics = agent.scrape_after(taken)

    assert [event["cpu"] for event in opened_events(guest)] == ["0", "1"]
    assert nonzero(stores["totals"]) == counters(2 * [row for row in rows if row.source.is_store])
    kept = [row for row in rows if "hitm" in row.source.counters and row.cpu == 1]
    assert nonzero(hitms["totals"]) == counters(kept)
    assert {group["level"]: group["samples"] for group in hitms["groupings"][0]["groups"]} == {
        level: counters(kept)[level] for level in ("local_hitm", "remote_hitm")
    }
    assert hitms["events"][0]["sample_rate"] == 1999

    everything = counters(4 * rows)
    assert sampled_counters(metrics) == everything
    assert accounted_in(metrics) == accounting(taken, everything["samples"])
    assert metrics.total("linewatch_estimated_events_total") == 16 * everything["samples"]


def largest_filter(view):
    """64 comparisons, which a sample has to pass through to the last."""
    names = ", ".join(f"no-such-name-{view}{number}" for number in range(63))
    return f"comm in ({names}) || addr in {ARENA + 64 * view:#x}+64"


@on("skylake", "sapphire_rapids")
def test_the_largest_filter_in_eight_views_and_eight_clients(guest):
    views = "".join(f"  - name: v{n}\n    filter: {largest_filter(n)}\n" for n in range(8))
    agent = serve(guest, "--no-watchpoints", "--config", guest.put(f"views:\n{views}"))
    rows = [Row(sources.INTEL_DRAM, 100 + n, n % 2, ARENA + 64 * n) for n in range(16)]
    with contextlib.ExitStack() as stack:
        reports = [stack.enter_context(top(guest, "--filter", largest_filter(n))) for n in range(8, 16)]
        metrics = agent.scrape_after(play(guest, rows))
    counted = [metrics.total("linewatch_view_sampled_loads_total", view=f"v{n}") for n in range(8)]
    assert counted + [report["totals"]["loads"] for report in reports] == [row.count for row in rows]


@on("zen5_ldlat")
def test_top_samples_by_itself_what_the_agent_leaves_out(guest):
    serve(guest, "-C", 0)
    job = guest.start("exec linewatch top --duration 0.2")
    assert "Source:   ibs" in job.output()
    assert "the agent samples only the CPUs 0, so top samples by itself" in job.stderr
