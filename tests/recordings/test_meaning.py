"""Verdicts, processes, selections and names from recordings."""

import os
import random
import shutil
import struct
import subprocess
from dataclasses import replace

import pytest
from recordings import c2c
from recordings.program import Program
from recordings.scenes import fight, scatter
from recordings.writer import CODE, HEAP, HITM, KERNEL, LOADS, PID, STORE, STORES, USUAL
from recordings.writer import Has, Recording, Sample, padded

SHARED = range(0x5000000, 0x5010000)


def verdicts(report):
    return [(int(line["address"], 16), line["verdict"]) for line in report["lines"]]


def test_verdicts_need_no_binaries(read):
    recording = Recording().start()
    recording.comm(5, PID, PID + 1, "worker")
    recording.samples(fight(HEAP, (0, 4), count=80) + fight(HEAP + 64, (16, 16), code=CODE + 256))
    report = read(recording)
    assert verdicts(report) == [(HEAP, "false_sharing"), (HEAP + 64, "true_sharing")]
    assert report["lines"][0]["share"] == pytest.approx(2 / 3, abs=1e-3)
    access = report["lines"][0]["accesses"][-1]
    assert (access["offset"], access["cpus"], access["nodes"]) == (4, [8], [1])
    assert (access["module"], access["thread_list"][0]["name"]) == ("app", "worker")
    assert any("--symfs" in note for note in report["notes"])
    for form in ("text", "html"):
        assert "false sharing" in read.run(recording, "--format", form).stdout


@pytest.mark.parametrize("seed", range(4))
def test_addresses_keep_their_meaning_in_any_order_of_records(read, seed):
    """One address is private, then shared, and then private again after an exec."""
    recording = Recording().start()
    recording.fork(10, 200, 200, PID)
    for pid in (PID, 200):
        recording.mmap(20000, pid, SHARED, "/dev/shm/x", "rw-s", file=5)
    recording.start(200, time=40000)
    for start, count in (1000, 3000), (21000, 2400), (41000, 3000):
        recording.samples(fight(SHARED.start, start=start, count=count, pids=(PID, 200)))
    first, rest = recording.records[:3], recording.records[3:]
    # Records of one time keep their order, as they do in a CPU's buffer.
    changes, samples = rest[:7], rest[7:]
    random.Random(seed).shuffle(samples)
    recording.records = samples[: seed * 2000] + first + changes + samples[seed * 2000 :]
    lines = read(recording, "--show-all")["lines"]
    assert sorted((line["samples"], line["object"]["region"]) for line in lines) == [
        *[(1500, "heap")] * 3,
        (2400 + 1500, "shared memory"),
    ]


def test_shared_memory_is_one_line_at_any_address(read):
    recording = Recording().start().start(200)
    recording.mmap(2, PID, SHARED, "/dev/shm/x", "rw-s", file=5)
    recording.mmap(2, 200, range(0x9000000, 0x9001000), "/dev/shm/x", "rw-s", 0x1000, file=5)
    for sample in fight(0, pids=(PID, 200)):
        base = SHARED.start + 0x1000 if sample.pid == PID else 0x9000000
        recording.samples([replace(sample, address=base + sample.address)])
    (line,) = read(recording)["lines"]
    assert (line["verdict"], line["samples"]) == ("false_sharing", 40)


def test_selections(read):
    recording = Recording([replace(e, has=USUAL | Has.CGROUP) for e in (LOADS, STORES)])
    recording.start().start(200).fork(5, 300, 300, 200)
    for ident, path in (7, "/a/b"), (8, "/ab"):
        recording.add(19, struct.pack("Q", ident) + padded(path), 2)
    recording.samples(replace(sample, cgroup=7) for sample in fight())
    recording.samples(
        [
            Sample(50, HEAP, HITM, 200, 3, 200, KERNEL, latency=500, cgroup=8),
            Sample(51, HEAP + 64, STORE, 300, 3, 300),
        ]
    )
    counts = {"-t load": 21, "-t store": 21, "-k": 1, "-u": 41, "-C 3,8": 22, "-p 200": 2}
    for options, count in (counts | {"-p 101": 40, "--ldlat 100": 22, "--cgroup /a": 40}).items():
        books = read(recording, *options.split())["accounting"]
        assert (books["counted"], books["filtered"]) == (count, 42 - count), options
    assert read(recording)["lines"][0]["workloads"] == ["/a/b"]
    plain = Recording().start().samples(fight(offsets=(0, 64)))
    assert "--all-cgroups" in read.error(plain, "--cgroup", "/a", status=2)
    assert verdicts(read(plain, "--double-cl")) == [(HEAP, "false_sharing")]


def test_thousands_of_like_lines_are_counted_exactly(read):
    recording = Recording().start()
    for i in range(3000):
        recording.samples(fight(HEAP + 64 * i, start=1000 + 10 * i, count=8 + 4 * (i < 2000)))
    for i in range(3000, 3100):
        recording.samples(fight(HEAP + 64 * i, (8, 8), count=4, code=CODE + 256))
    summary = [(l["verdict"], l["instances"], l["samples"]) for l in read(recording)["lines"]]
    assert summary == [("false_sharing", 3000, 32000), ("true_sharing", 100, 400)]


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_perf(read, seed):
    recording = Recording().start(threads=4).samples(scatter(seed, 4000, 300))
    recording.mmap(2, PID, SHARED, "/dev/shm/x", "rw-s", file=5)
    recording.samples(fight(SHARED.start + 128, count=2000))
    text = subprocess.check_output([*c2c.COMMAND, read.save(recording)], text=True)
    assert c2c.check_agreement(read(recording, "--show-all", "--sort", "hitm"), text) > 200


def names(report):
    return {(a.get("function"), a.get("data"), a.get("size")) for a in report["lines"][0]["accesses"]}


NAMED = {("take_orders", "next_order", 8), ("open_sessions", "next_session", 8)}
NAMELESS = {(None, None, None)}


def test_names_only_from_the_recorded_build(read):
    program = Program()
    path, right = str(program.path), bytes.fromhex(program.build_id)
    assert names(read(program.recording(path, right))) == NAMED
    assert names(read(replace(program.recording(path), build_ids={path: right}))) == NAMED
    report = read(replace(program.recording(path), build_ids={path: b"x" * 20}))
    assert names(report) == NAMELESS and "not the build" in " ".join(report["notes"])
    # Without a build id, it must be the very file.
    assert names(read(program.recording(path))) == NAMELESS
    assert names(read(program.recording(path, os.stat(path).st_ino))) == NAMED


def test_symfs_and_the_build_id_cache(read, tmp_path):
    program = Program()
    recording = program.recording("/srv/app", bytes.fromhex(program.build_id))
    assert names(read(recording)) == NAMELESS
    (tmp_path / "root/srv").mkdir(parents=True)
    shutil.copy(program.path, tmp_path / "root/srv/app")
    assert names(read(recording, "--symfs", tmp_path / "root")) == NAMED
    add = ["perf", "--buildid-dir", tmp_path / ".debug", "buildid-cache", "--add", program.path]
    subprocess.run(add, check=True)
    assert names(read(recording)) == NAMED


def test_the_latency_of_an_update_is_that_of_its_loads(read):
    locked = 2 << 24
    samples = [
        replace(one, source=one.source | locked, ip=one.ip & ~4, latency=7 if one.source & 4 else 200)
        for one in fight()
    ]
    (line,) = read(Recording().start().samples(samples))["lines"]
    assert [(each["op"], each["latency_cycles"]) for each in line["accesses"]] == [("rmw", 200)] * 2


def test_a_selected_pid_that_a_stranger_reuses_is_no_longer_selected(read):
    recording = Recording().start().samples(fight(count=40))
    recording.exit(2000, PID)
    recording.fork(3000, PID, PID, 1)
    recording.samples(fight(start=4000, count=8))
    assert read(recording, "-p", PID)["totals"]["samples"] == 40


def test_a_function_keeps_its_name_in_thousands_of_processes(read):
    program = Program()
    recording = program.recording(str(program.path), bytes.fromhex(program.build_id))
    for child in range(10_000, 14_000):
        recording.fork(5000, child, child, PID)
        recording.samples([Sample(6000, HEAP, STORE, child, 0, child, Program.BASE + int(program.updates[0][0], 16))])
    groups = read(recording, "--sort", "function")["groupings"][0]["groups"]
    assert {group.get("function") for group in groups} == {"take_orders", "open_sessions"}
