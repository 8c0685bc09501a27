"""Arm SPE traces in recordings."""

import random
import re
import struct
import subprocess
from dataclasses import replace

import pytest
from recordings import c2c, spe
from recordings.spe import Operation
from recordings.writer import CODE, HEAP, PID


def fight(side, start=10_000, count=20, **changes):
    """One of two threads' loads from a peer and stores, at its own offset."""
    return [
        replace(
            Operation(start + 400 * i + 80 * side, HEAP + 8 * side, "store" if i % 2 else "load"),
            **{"source": spe.PEER_CORE, "context": PID + side, "pc": CODE + 32 * side + i % 2 * 4}
            | changes,
        )
        for i in range(count)
    ]


def trace(operations):
    return b"".join(map(bytes, operations))


def two_cpus(recording=None, **changes):
    recording = (recording or spe.recording(spe.NEOVERSE_N1)).start()
    for cpu in (0, 1):
        spe.add_trace(recording, cpu, trace(fight(cpu, **changes)))
    return recording


def threads_by_offset(report):
    found = {}
    for access in report["lines"][0]["accesses"]:
        found.setdefault(access["offset"], set()).update(t["tid"] for t in access["thread_list"])
    return found


def test_sharing_shows_as_peer_hits(read):
    report = read(two_cpus())
    totals = report["totals"]
    assert (report["source"], totals["local_peer"], totals["store_no_level"]) == ("spe", 20, 20)
    assert "local_hitm" not in totals
    assert report["lines"][0]["verdict"] == "false_sharing"
    assert threads_by_offset(report) == {0: {PID}, 8: {PID + 1}}
    assert read(two_cpus().pipe(), piped=True) == report
    assert read(two_cpus(), "-t", "load")["totals"]["samples"] == 20


def test_lines_that_are_only_read_are_no_finding(read):
    report = read(two_cpus(kind="load"))
    assert (report["totals"]["local_peer"], report["lines"]) == (40, [])


def test_threads_from_context_switches(read):
    """The two threads swap CPUs, and the records that say so come after the trace."""
    recording = spe.recording(spe.NEOVERSE_N1).start()
    for cpu in (0, 1):
        operations = fight(cpu, context=None) + fight(1 - cpu, 30_000, context=None)
        spe.add_trace(recording, cpu, trace(operations))
    for cpu in (0, 1):
        spe.add_switch(recording, 25_000, cpu, PID + cpu, PID + 1 - cpu)
    assert threads_by_offset(read(recording)) == {0: {PID}, 8: {PID + 1}}


def test_a_buffer_for_each_thread_and_no_timestamps(read):
    recording = spe.recording(spe.NEOVERSE_N1).start()
    for side in (0, 1):
        spe.add_trace(recording, -1, trace(fight(side, time=None, context=None)), tid=PID + side)
    assert threads_by_offset(read(recording)) == {0: {PID}, 8: {PID + 1}}


@pytest.mark.parametrize(
    "core, changes, counter",
    [
        (spe.NEOVERSE_V2, {"source": spe.OTHER_CHIP}, "remote_peer"),
        (spe.AMPERE_ONE, {"source": 0}, "local_peer"),
        (spe.HIP12, {"source": 1}, "local_hitm"),
        (spe.HIP12, {"source": 9}, "load_remote_dram"),
        (spe.UNKNOWN_CORE, {"events": 0x10E}, "load_llc_hit"),
        (spe.UNKNOWN_CORE, {"events": 0xA0010E}, "local_hitm"),
    ],
)
def test_each_cpu_has_its_own_codes(read, core, changes, counter):
    recording = spe.recording(spe.NEOVERSE_N1, core, version=2).start()
    spe.add_trace(recording, 0, trace(fight(0, source=spe.L1)))
    spe.add_trace(recording, 1, trace(fight(1, **changes)))
    report = read(recording)
    assert (report["totals"]["load_l1_hit"], report["totals"][counter]) == (10, 10)
    assert ("not known for this core" in " ".join(report["notes"])) == (core == spe.UNKNOWN_CORE)


def test_a_record_that_the_hardware_broke_off(read):
    recording = spe.recording(spe.NEOVERSE_N1).start()
    first = trace(fight(0)) + trace(fight(0, count=1))[:4]
    recording.add(11, struct.pack("QQQ", 0, len(first), 1 | 4), 20_000)
    spe.add_trace(recording, 0, first + trace(fight(0, 30_000)))
    report = read(recording)
    assert (report["totals"]["samples"], report["accounting"]["lost"]["damaged"]) == (40, 1)
    assert report["accounting"]["throttles"] == 1


def random_recording(seed):
    draw = random.Random(seed)
    recording = spe.recording(spe.NEOVERSE_N1).start(threads=4)
    operations = [
        Operation(
            10_000 + 40 * i,
            HEAP + 8 * draw.randrange(400),
            draw.choice(["load", "load", "store", "branch"]),
            draw.choice([spe.L1, *range(spe.L2, spe.DRAM + 1)]),
            PID + i % 4,
            CODE + 4 * draw.randrange(8),
            draw.randrange(1, 4000),
            draw.choice([0x16, 0x31E, 0x36]),
        )
        for i in range(2000)
    ]
    offsets = [0] * 4
    for start in range(0, 2000, 500):
        for cpu in range(4):
            data = trace(operations[start + cpu : start + 500 : 4])
            spe.add_trace(recording, cpu, data, offsets[cpu])
            offsets[cpu] += len(data)
    recording.exit(10**6, PID)
    return recording


@pytest.mark.parametrize("seed", range(2))
def test_agrees_with_perf(read, seed):
    path = read.save(random_recording(seed))
    report = read(path, "--show-all", "--sort", "peer")
    text = subprocess.check_output([*c2c.COMMAND, path], text=True, stderr=subprocess.DEVNULL)
    assert c2c.check_agreement(report, text, "peer") == 50

    script = ["perf", "script", "-f", "-i", path, "--itrace=M", "-F", "hw:tid,addr,weight,data_src"]
    rows = subprocess.check_output(script, text=True, stderr=subprocess.DEVNULL)
    loads = re.findall(r"^ *(\d+) +(\w+) .*OP LOAD.* (\d+) *$", rows, re.MULTILINE)
    cycles = sum(level["cycles"] for level in report["events"][0]["latency"].values())
    assert cycles == sum(int(weight) for _, _, weight in loads)
    assert report["totals"]["tlb_miss"] == rows.count("Walker miss")
    ours = {
        (thread["tid"], int(line["address"], 16) + access["offset"])
        for line in report["lines"]
        for access in line["accesses"]
        if access["op"] == "load"
        for thread in access["thread_list"]
    }
    assert ours == {(int(tid), int(address, 16)) for tid, address, _ in loads}
