"""The CPU time of a hardware sample, replayed through real BPF (replay.cpp), beside `perf c2c report`."""

import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import harness
from bench import files, interval
from bench.files import MILLION

REPLAY = harness.BUILD / "tests/bench/replay"


def replay(stream: Path, mode: str, hitms: int) -> tuple[float, float]:
    """Nanoseconds a sample in BPF, and in the drain."""
    cpu = max(os.sched_getaffinity(0))
    output = subprocess.check_output(harness.argv("taskset", "-c", cpu, REPLAY, stream, mode))
    samples, counted, bpf, drain = map(int, output.split())
    if mode != "cold" and (samples, counted) != (MILLION, hitms):
        raise RuntimeError(f"the replay miscounts: {output!r}")
    return bpf / samples, drain / samples


def perf(recording: Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    files.run(files.PERF, recording)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1e9 / MILLION


def measure(seconds: float) -> bool:
    met = True
    with tempfile.TemporaryDirectory() as folder:
        recording, stream = Path(folder, "recording"), Path(folder, "stream")
        for lines in 500, 200_000:
            hitms = files.write(recording, MILLION, lines)
            stream.write_bytes(b"".join(rows.tobytes() for rows in files.rounds(MILLION, lines)))
            rounds: list[tuple[float, ...]] = []
            end = time.monotonic() + seconds / 2
            while len(rounds) < 3 or time.monotonic() < end:
                warm, cold, worst = (replay(stream, mode, hitms) for mode in ("warm", "cold", "worst"))
                rounds.append((*warm, *cold, perf(recording), worst[0]))
            print(f"{MILLION:,} samples on {lines:,} lines, in nanoseconds a sample")
            titles = ["BPF", "the drain", "BPF, cold", "the drain, cold", "perf c2c report"]
            *figures, worst_case = map(interval.of_mean, zip(*rounds))
            for title, figure in zip(titles, figures):
                interval.show(title, f"{figure:.0f}")
            ratio = interval.of_ratio(one[4] / (one[0] + one[1]) for one in rounds)
            met &= interval.above("times less CPU than perf", ratio, 10, ".1f")
            met &= interval.at_most("BPF with a full table and 8 views", worst_case, 1000, ".0f")
    return met
