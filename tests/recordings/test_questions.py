"""--filter and --sort on recordings."""

from collections import Counter

import pytest
from recordings.program import Program
from recordings.scenes import fight, scatter
from recordings.writer import HEAP, HITM, L1_LOAD, PID, Recording

SAMPLES = scatter(7, 2000, 20)


@pytest.fixture
def recording():
    recording = Recording().start(threads=4)
    recording.comm(5, PID, PID + 1, "worker")
    return recording.samples(SAMPLES)


@pytest.mark.parametrize(
    "text, holds",
    [
        ("mem_op == load, weight > 500", lambda s: s.source & 2 and s.latency > 500),
        ("comm == work* || cpu in (6, 9)", lambda s: s.tid == PID + 1 or s.cpu in (6, 9)),
        (f"!(addr in {HEAP:#x}+128) && time < 2000", lambda s: s.address >= HEAP + 128 and s.time < 2000),
    ],
)
def test_a_filter_keeps_what_matches(read, recording, text, holds):
    books = read(recording, "--filter", text)["accounting"]
    kept = sum(bool(holds(sample)) for sample in SAMPLES)
    assert 0 < kept < len(SAMPLES)
    assert (books["counted"], books["filtered"]) == (kept, len(SAMPLES) - kept)


def test_a_filter_that_the_recording_cannot_serve_is_refused(read, recording):
    assert "--all-cgroups" in read.error(recording, "--filter", "cgroup == /a", status=2)
    assert "has no uid" in read.error(recording, "--filter", "uid == 0", status=2)


def test_symbols_and_functions(read):
    program = Program()
    recording = program.recording(str(program.path), bytes.fromhex(program.build_id))
    report = read(recording, "--filter", "symbol == next_order", "--sort", "sym,comm")
    [group] = report["groupings"][0]["groups"]
    assert (group["function"], group["samples"]) == ("take_orders", len(fight()) // 2)


def test_groups_by_level(read, recording, tmp_path):
    report = read(recording, "--sort", "mem")
    groups = {group["level"]: group for group in report["groupings"][0]["groups"]}
    assert sum(group["samples"] for group in groups.values()) == len(SAMPLES)
    assert sum(group["share"] for group in groups.values()) == pytest.approx(1)
    latencies = [sample.latency for sample in SAMPLES if sample.source == L1_LOAD]
    assert groups["l1"]["latency_cycles"] == sum(latencies) // len(latencies)
    assert groups["local_hitm"]["hitm"] > Counter(s.source for s in SAMPLES)[HITM]

    saved = tmp_path / "saved.json"
    read.run(recording, "--sort", "mem", "--format", "json", "-o", saved)
    assert "All samples, by level" in read.run(saved, "--sort", "level").stdout
    assert "no longer has its samples" in read.error(saved, "--sort", "sym", status=2)
