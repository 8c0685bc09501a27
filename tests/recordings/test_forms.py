"""Every form in which perf writes the same samples gives the same report."""

import os
import random
from dataclasses import replace
from pathlib import Path

import harness
import pytest
from recordings.scenes import fight, scatter
from recordings.writer import BARE, LOADS, NOT_MEMORY, STORES, USUAL, Event, Has, Recording, Sample

CAPTURES = Path(os.environ.get("LINEWATCH_CAPTURES", harness.ROOT.parent / "shared/captures"))
SAMPLES = scatter(1, 400, 6)
OPTIONAL = [bit for bit in Has if bit not in USUAL and bit != Has.WEIGHT_STRUCT]


def usual(**settings):
    return Recording(**settings).start(threads=4).samples(SAMPLES)


@pytest.fixture
def expected(read):
    report = read(usual(), "--show-all")
    assert report["totals"]["samples"] == 400 and len(report["lines"]) == 6
    return report


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("packing", [None, 81, 83])
def test_containers(read, expected, order, form, packing):
    recording = usual(order=order)
    if packing:
        recording.records = recording.compressed(recording.records, packing)
    data = getattr(recording, form)()
    assert read(data, "--show-all") == expected
    assert read(data, "--show-all", piped=True) == expected


@pytest.mark.parametrize("size", [64, 72, 96, 112, 136, 144, 400])
def test_attribute_sizes(read, expected, size):
    assert read(usual(attr_size=size), "--show-all") == expected
    assert read(usual(attr_size=size).pipe(), "--show-all") == expected


@pytest.mark.parametrize("seed", range(25))
def test_random_layouts(read, expected, seed):
    draw = random.Random(seed)

    def vary(event):
        has = USUAL | Has.IDENTIFIER | sum(bit for bit in OPTIONAL if draw.random() < 0.5)
        has ^= draw.choice([0, Has.WEIGHT | Has.WEIGHT_STRUCT])
        branch_type = draw.choice([0, 1 << 17, 1 << 19, 5 << 17])
        return replace(event, has=has, read_format=draw.randrange(32), branch_type=branch_type)

    recording = usual(events=[vary(LOADS), vary(STORES)], order=draw.choice("<>"))
    assert read(recording, "--show-all") == expected


@pytest.mark.parametrize("packed", [False, True])
def test_directories(read, expected, tmp_path, packed):
    recording = usual()
    records, recording.records = recording.records, [recording.record(68, b"")]
    # The mappings are in the last file.
    parts = [records[6:200], [], records[200:], records[:6]]
    recording.directory(tmp_path / "d", [recording.compressed(p) if packed else p for p in parts])
    assert read(tmp_path / "d", "--show-all") == expected
    assert read(tmp_path / "d" / "data", "--show-all") == expected
    for part in (tmp_path / "d").glob("data.*"):
        part.unlink()
    assert "data.0" in read.error(tmp_path / "d")


def test_the_least_that_a_sample_can_have(read):
    """No time, CPU, period or latency: what is unknown is left out."""
    report = read(Recording([replace(LOADS, has=BARE)]).start().samples(fight()))
    (line,) = report["lines"]
    assert (report["share_of"], line["verdict"]) == ("samples", "false_sharing")
    assert "seconds" not in report
    for access in line["accesses"]:
        assert not any(access.get(key) for key in ("cpus", "nodes", "latency_cycles", "size"))


def test_events_of_a_hybrid_count_as_one(read):
    events = [
        replace(LOADS, name="cpu_core/mem-loads/"),
        Event("cpu_core/mem-loads-aux/", 0x8203),
        Event("cpu_atom/mem-loads/", 0x5D0, type=10),
        Event("cycles", 0, type=0),
        replace(STORES, name="cpu_core/mem-stores/"),
    ]
    recording = Recording(events, cpuid="GenuineIntel,6,151,2", pmus={4: "cpu_core", 10: "cpu_atom"})
    recording.start().samples(replace(s, event=2) if s.cpu and s.source & 2 else s for s in fight())
    recording.samples(Sample(5000, 0, NOT_MEMORY, event=event) for event in (1, 3, 3))
    report = read(recording)
    assert {e["name"]: e["totals"]["samples"] for e in report["events"]} == {
        "mem-loads": 20,
        "mem-stores": 20,
    }
    assert (report["source"], report["accounting"]["filtered"]) == ("pebs", 3)


def test_a_data_address_event_means_what_fired(read):
    loads = [replace(s, source=0x1E05080022) if s.source & 2 else s for s in fight()]
    report = read(Recording([Event("xsnp_fwd", 0x4D2), STORES]).start().samples(loads))
    assert report["totals"]["local_hitm"] == 20
    assert report["lines"][0]["verdict"] == "false_sharing"


@pytest.mark.parametrize("cpuid, has_hitm", [("25,1,1", False), ("25,17,1", True)])
def test_ibs_without_transfers(read, cpuid, has_hitm):
    """Zen 3 reports no HITM, so the order of the samples decides. On Zen 4 their absence does."""
    event = Event("ibs_op//", 0, type=11, precise=0)
    recording = Recording([event], cpuid="AuthenticAMD," + cpuid, pmus={11: "ibs_op"}).start()
    samples = [replace(s, source=0x229080142) if s.source & 2 else s for s in fight()]
    # As perf writes them: one CPU's, and then the other's.
    report = read(recording.samples(sorted(samples, key=lambda sample: sample.cpu)))
    assert (report["source"], "local_hitm" in report["totals"]) == ("ibs", has_hitm)
    assert [line["verdict"] for line in report["lines"]] == ([] if has_hitm else ["false_sharing"])


def test_an_unknown_processor_is_judged_by_its_samples(read):
    event = Event("mem_access", 0x10401E0, precise=0)
    recording = Recording([event], order=">", arch="ppc64", cpuid="004d0200").start()
    report = read(recording.samples([*fight(), Sample(9000, 2**64 - 1, 0x268100142)]))
    assert (report["source"], report["totals"]["no_address"]) == ("hardware", 1)
    assert report["lines"][0]["local_hitm"] == 20


def capture(name):
    if not (CAPTURES / name).exists():
        pytest.skip(f"the folder of others' recordings, LINEWATCH_CAPTURES, has no {name}")
    return CAPTURES / name


@pytest.mark.parametrize(
    "name, loads, stores", [("coffeelake-mem", 204, 494), ("skylake-weight-struct", 14, 0)]
)
def test_real_memory_recordings(read, name, loads, stores):
    report = read(capture(f"intel-{name}.data"))
    totals = report["totals"]
    assert (totals["samples"], totals["loads"], totals["stores"]) == (loads + stores, loads, stores)
    assert (report["source"], totals["local_hitm"], report["lines"]) == ("pebs", 0, [])


@pytest.mark.parametrize(
    "name, samples",
    [("hybrid", 7), ("pipe", 9), ("pipe-group", 21), ("zstd-arm64", 8)]
    + [("zstd-pipe", None), ("zstd2", None)],
)
def test_real_recordings_of_cycles(read, name, samples):
    message = read.error(capture(f"cycles-{name}.data"))
    assert "no memory samples" in message and "perf c2c record" in message
    assert f"has {samples} samples" in message if samples else "has 0" not in message
