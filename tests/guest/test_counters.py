"""On every processor, the binary opens the right events and counts exactly what was played."""

import re
from dataclasses import replace

from guest.lab import sources, streams
from guest.lab.c2c import c2c_counters
from guest.lab.product import (
    accounted,
    accounted_in,
    accounting,
    nonzero,
    profile,
    sampled_counters,
    serve,
)
from guest.lab.profiles import X86, in_the_grid, on
from guest.lab.script import ARENA, OTHER_CODE, Row, counters, opened_events, play, player, total
from guest.lab.sources import Source
from harness import wait_for

SAMPLES = 120_000

# PMU, config, config1, config2, precise_ip, and the config of the group's leader.
GOLDEN_COVE = [(0x8203, 0, 0, 2, 0), (0x1CD, 30, 0, 2, 0x8203), (0x2CD, 0, 0, 2, 0)]
PLAIN_IBS = {"ibs_op": [(0x80000, 0, 0, 0, 0)]}
FILTERING_IBS = {"ibs_op": [(0x80000, 0x3000, 1, 0, 0)]}
EVENTS = {
    "skylake": {"cpu": [(0x1CD, 30, 0, 2, 0), (0x82D0, 0, 0, 2, 0)]},
    "sapphire_rapids": {"cpu": GOLDEN_COVE},
    "alder_lake": {"cpu_core": GOLDEN_COVE, "cpu_atom": [(0x5D0, 30, 0, 2, 0), (0x6D0, 0, 0, 2, 0)]},
    "zen3": PLAIN_IBS,
    "zen4": PLAIN_IBS,
    "zen5": PLAIN_IBS,
    "zen5_ldlat": PLAIN_IBS,
    "zen5_ldst": FILTERING_IBS,
    "zen5_ldlat_ldst": FILTERING_IBS,
}

# Each one's code, and what a sample of it adds to. The script's stores hit L1.
DATA_ADDRESS_EVENTS = {
    "stlb-miss-loads": (0x11D0, "loads tlb_miss"),
    "stlb-miss-stores": (0x12D0, "stores store_l1_hit tlb_miss"),
    "lock-loads": (0x21D0, "loads locked"),
    "split-loads": (0x41D0, "loads"),
    "split-stores": (0x42D0, "stores store_l1_hit"),
    "all-loads": (0x81D0, "loads"),
    "all-stores": (0x82D0, "stores store_l1_hit"),
    "l1-hit": (0x01D1, "loads load_l1_hit"),
    "l2-hit": (0x02D1, "loads load_l2_hit"),
    "l3-hit": (0x04D1, "loads load_llc_hit"),
    "l1-miss": (0x08D1, "loads load_miss"),
    "l2-miss": (0x10D1, "loads load_miss"),
    "l3-miss": (0x20D1, "loads load_miss"),
    "lfb": (0x40D1, "loads load_lfb_hit"),
    "snp-miss": (0x01D2, "loads load_llc_hit"),
    "snp-hit": (0x02D2, "loads load_llc_hit"),
    "snp-hitm": (0x04D2, "loads local_hitm"),
    "snp-none": (0x08D2, "loads load_llc_hit"),
    "local-dram": (0x01D3, "loads load_local_dram load_exclusive"),
}


def assert_right_events(guest):
    fields = ("config", "config1", "config2", "precise", "leader")
    opened = {}
    for event in opened_events(guest):
        assert event["large"] == "0"
        opened.setdefault(event["pmu"], set()).add(tuple(int(event[f], 0) for f in fields))
    assert opened == {pmu: set(events) for pmu, events in EVENTS[guest.spec.profile].items()}


def expected_taken(guest, rows):
    """Only IBS takes operations that touch no memory, and not with swfilt_ldst."""
    return counters(rows)["samples"] if "ldst" in guest.spec.profile else total(rows)


def in_step(guest):
    """Without HITMs a finding needs samples that interleave, also when a busy host runs the guest's
    CPUs in turns. So each round then holds one load and one store of the hot line."""
    return {"rounds": SAMPLES // 20} if guest.spec.profile == "zen3" else {}


@on(*X86)
def test_run_counts_the_script_and_ranks_its_hot_line_first(guest):
    lukewarm = streams.HOT_LINE + 0x1000
    rows = streams.mixed(guest.spec, SAMPLES)
    rows += streams.contended(guest.spec, 2000, lukewarm, gap=0, ip=OTHER_CODE)
    report, taken = profile(guest, player(guest, rows, **in_step(guest)), "--no-watchpoints")

    assert_right_events(guest)
    assert report["source"] == ("ibs" if guest.spec.is_amd else "pebs")
    assert nonzero(report["totals"]) == counters(rows)
    assert taken == expected_taken(guest, rows)
    assert accounted(report) == accounting(taken, counters(rows)["samples"])
    assert ("local_hitm" in report["totals"]) == (guest.spec.profile != "zen3")

    # Lines with HITMs but no writer in sight are findings too, without a verdict.
    found = [(int(line["address"], 16), line["verdict"]) for line in report["lines"]]
    assert found[0][0] == streams.HOT_LINE
    assert [line for line in found if line[1] != "contended"] == [
        (streams.HOT_LINE, "false_sharing"),
        (lukewarm, "true_sharing"),
    ]
    keys = ("offset", "size", "op", "function", "cpus", "samples")
    assert sorted(tuple(a[key] for key in keys) for a in report["lines"][0]["accesses"]) == [
        (8 * cpu, 8, op, f"{op}_word", [cpu], SAMPLES // 20)
        for cpu in (0, 1)
        for op in ("load", "store")
    ]


@on(*(in_the_grid(*X86) or ("skylake", "zen4")))
def test_metrics_count_the_script(guest):
    agent = serve(guest, "--no-watchpoints")
    rows = streams.mixed(guest.spec, SAMPLES)
    taken = play(guest, rows, **in_step(guest))
    metrics = agent.scrape_after(taken)

    assert_right_events(guest)
    assert sampled_counters(metrics) == counters(rows)
    assert taken == expected_taken(guest, rows)
    assert accounted_in(metrics) == accounting(taken, counters(rows)["samples"])

    sites = "linewatch_site_load_cycles_total"
    metrics = agent.scrape_until(lambda m: m.select(sites, function="load_word"), "a named site")
    costliest = max(metrics.select(sites), key=lambda series: series.value)
    assert costliest.labels.items() >= {"function": "load_word", "verdict": "false_sharing"}.items()


@on("skylake", "zen4")
def test_counters_equal_those_of_perf_c2c(guest):
    rows = streams.mixed(guest.spec, 100_000)
    command = player(guest, rows)
    ours = profile(guest, command)[0]["totals"]
    perfs = c2c_counters(guest, command)

    # Where docs/hardware.md lists a difference: what perf counts more, or less, for one sample.
    as_remote_dram = {"load_remote_dram": 1, "load_exclusive": 1}
    differences = {
        sources.INTEL_REMOTE_HITM: as_remote_dram,
        sources.INTEL_REMOTE_FORWARD: as_remote_dram | {"load_remote_hit": -1},
        sources.IBS_NO_MEMORY: {"samples": 1, "unparsable": 1},
    }
    for row in rows:
        for name, more in differences.get(row.source, {}).items():
            perfs[name] -= more * row.count
    assert {name: ours.get(name, 0) for name in perfs} == perfs


@on("sapphire_rapids", "zen5")
def test_fixed_periods_weights_and_latencies(guest):
    hot = streams.contended(guest.spec, 1000)
    slow = Row(streams.dram(guest.spec), 500, address=ARENA + 0x8000, latency=3000, period=48)
    load = Source(streams.dram(guest.spec).value, "loads no_address load_no_address")
    store = Source(streams.store(guest.spec).value, "stores no_address store_no_address")
    rows = [*hot, slow, Row(load, 30, address=0, latency=50), Row(store, 70, address=0)]
    report, taken = profile(guest, player(guest, rows), "-c", 1600)

    assert_right_events(guest)
    assert taken == total(rows)
    assert nonzero(report["totals"]) == counters(rows)
    events = report["events"]
    assert sum(event["estimates"]["samples"] for event in events) == 4100 * 1600 + 500 * 48
    [latency] = [event["latency"] for event in events if event.get("latency")]
    for level, samples, cycles, bucket in [("local_hitm", 2000, 300, 6), ("local_dram", 500, 3000, 9)]:
        buckets = [samples if index == bucket else 0 for index in range(12)]
        assert latency[level] == {"samples": samples, "cycles": samples * cycles, "buckets": buckets}

    [line] = report["lines"]
    cost = 2000 * 300 * 1600
    assert report["share_of"] == "load_latency"
    assert abs(line["share"] - cost / (cost + 500 * 3000 * 48 + 30 * 50 * 1600)) < 1e-4


@on("skylake", "sapphire_rapids")
def test_every_data_address_event(guest):
    # A core runs four at a time, so the kernel decides which samples of the others are taken.
    # Each event gets a run of its own, then, whose count the player reports.
    agent = serve(guest, "-e", ",".join(DATA_ADDRESS_EVENTS))
    plays = {}
    for name, (code, adds_to) in DATA_ADDRESS_EVENTS.items():
        # The stand-in passes on no more of this than the driver would.
        plain = sources.INTEL_STORE if "stores" in name else sources.INTEL_DRAM
        row = Row(Source(plain.value, adds_to), 1000, event=code)
        count = wait_for(lambda: play(guest, [row], rounds=50, pause_us=1000), name, 60)
        plays[name] = replace(row, count=count)
    metrics = agent.scrape_after(total(plays.values()))

    for name, row in plays.items():
        assert sampled_counters(metrics, event=name) == counters([row]), name
    assert not metrics.select("linewatch_load_latency_cycles_count")


@on("sapphire_rapids")
def test_data_address_events_alone_give_a_finding(guest):
    rows = [
        replace(row, event=0x04D2 if row.source.is_load else 0x82D0)
        for row in streams.contended(guest.spec, 1000)
    ]
    report, _ = profile(guest, player(guest, rows), "-e", "snp-hitm,all-stores")
    [line] = report["lines"]
    assert report["share_of"] == "samples"
    assert (line["verdict"], line["local_hitm"]) == ("false_sharing", 2000)
    assert not any("latency_cycles" in access for access in line["accesses"])


LISTED = {
    "skylake": ["cpu/mem-loads,ldlat=30/pp", "cpu/mem-stores/pp"],
    "sapphire_rapids": ["{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/}:pp", "cpu/mem-stores/pp"],
    "alder_lake": [
        "{cpu_core/mem-loads-aux/,cpu_core/mem-loads,ldlat=30/}:pp",
        "cpu_atom/mem-loads,ldlat=30/pp",
        "cpu_core/mem-stores/pp",
        "cpu_atom/mem-stores/pp",
    ],
}
LISTED_WITH_SWFILT = [
    f"ibs_op/cnt_ctl=1,swfilt=1,{ops}/" for ops in ("ldop=1", "stop=1", "ldop=1,stop=1")
]


@on(*X86)
def test_list_shows_the_machines_events(guest):
    words = set(re.split(r"\s+", guest.run("linewatch list -v")))
    intel = {"mem-loads", "mem-stores", *DATA_ADDRESS_EVENTS}
    amd = {"mem-load", "mem-store", "mem-ldst"}
    assert words & (intel | amd) == (amd if guest.spec.is_amd else intel)
    ibs = LISTED_WITH_SWFILT if "ldst" in guest.spec.profile else ["ibs_op/cnt_ctl=1/"]
    assert words >= set(LISTED.get(guest.spec.profile, ibs))
