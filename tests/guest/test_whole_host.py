"""With nothing selected, every workload is counted apart, within a cap and until it is gone."""

from guest.lab import streams
from guest.lab.cgroups import MOUNTS, new_cgroup
from guest.lab.product import (
    accounted,
    accounted_in,
    accounting,
    nonzero,
    sampled_counters,
    serve,
    top,
)
from guest.lab.profiles import on
from guest.lab.script import Row, counters, player, said, total
from harness import in_cgroup

MAX_WORKLOADS = 250


def play_two_workloads(guest):
    """Their scripts, and how many samples the PMU took."""
    mount = MOUNTS[guest.spec.cgroups][-1]
    scripts = {
        "/busy": streams.mixed(guest.spec, 10_000),
        "/calm": streams.assorted(streams.repertoire(guest.spec), 5000),
    }
    scripts["/calm"] = [row for row in scripts["/calm"] if "hitm" not in row.source.counters]
    jobs = [
        guest.start(in_cgroup(new_cgroup(guest, mount / name[1:]), player(guest, rows)))
        for name, rows in scripts.items()
    ]
    return scripts, sum(said(job.output(), "taken") for job in jobs)


@on("alder_lake", "zen3")
def test_serve_counts_each_workload(guest):
    agent = serve(guest, "--no-watchpoints")
    scripts, taken = play_two_workloads(guest)
    agent.scrape_after(taken)
    contended = "linewatch_contended_samples_total"
    metrics = agent.scrape_until(lambda m: m.total(contended, workload="/busy"), "contention")
    for name, rows in scripts.items():
        assert sampled_counters(metrics, workload=name) == counters(rows)
    assert metrics.total(contended, workload="/calm") == 0


@on("sapphire_rapids", "zen5")
def test_top_names_the_contended_workload(guest):
    with top(guest, "-a") as report:
        scripts, taken = play_two_workloads(guest)
    everything = counters(scripts["/busy"] + scripts["/calm"])
    assert nonzero(report["totals"]) == everything
    assert accounted(report) == accounting(taken, everything["samples"])
    line = report["lines"][0]
    assert (int(line["address"], 16), line["workloads"]) == (streams.HOT_LINE, ["/busy"])


def loads_by_workload(metrics):
    return {s.labels["workload"]: s.value for s in metrics.select("linewatch_sampled_loads_total")}


@on("zen5_ldlat_ldst")
def test_series_are_capped_and_expire_with_their_cgroup(guest):
    count = MAX_WORKLOADS + 10
    parent = new_cgroup(guest, MOUNTS["v2"][0] / "many")
    guest.change(f"cd {parent}; mkdir $(seq 0 {count - 1})", undo=f"rmdir {parent}/[0-9]*/")
    agent = serve(guest)
    rows = [Row(streams.dram(guest.spec), 3 * count)]
    tour = " ".join(player(guest, rows, rounds=count, tour=1))
    taken = said(guest.run(f"cd {parent}; {tour}"), "taken")

    metrics = agent.scrape_after(taken)
    assert accounted_in(metrics) == accounting(total(rows), total(rows))
    loads = loads_by_workload(metrics)
    assert loads.pop("other") == 3 * (count - MAX_WORKLOADS)
    assert list(loads.values()) == [3] * MAX_WORKLOADS

    kept, *removed = loads
    guest.run(["rmdir", *(f"{MOUNTS['v2'][0]}{name}" for name in removed)])
    metrics = agent.scrape_until(lambda m: len(loads_by_workload(m)) < 3, "the series to expire")
    assert {s.labels.get("workload") for s in metrics.series} == {kept, "other", None}
    assert loads_by_workload(metrics)[kept] == 3
