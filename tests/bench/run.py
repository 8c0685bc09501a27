"""How much `linewatch run` slows a command that needs every CPU, and whether two seconds suffice.

The slowdown comes from the time that interrupts and other tasks take from the spinner during its
whole life. The time to start and to report lies outside that life, and is shown apart.
"""

import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import harness
from bench import interval, loads
from workloads import observe, score
from workloads.answers import Build

TARGET = 0.03
DEMO = Build("server", "gcc-O2")
DEMO_RUNS = 5
SECONDS = 2


@dataclass(frozen=True)
class Timing:
    gaps: loads.Gaps
    wall_seconds: float

    def slowdown(self, bare: "Timing") -> float:
        return (1 - bare.gaps.in_guest) / (1 - self.gaps.in_guest) - 1


def timed(profiler: list[str], load: str) -> Timing:
    time.sleep(loads.SETTLE_SECONDS)
    start = time.monotonic()
    output = subprocess.check_output(harness.argv(*profiler, loads.SPINNER, load, SECONDS), text=True)
    return Timing(loads.Gaps.between("0 0 0 0", output), time.monotonic() - start)


def measure_load(load: str, rounds: int) -> bool:
    bare, ours, perfs = [], [], []
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory) / "report.json"
        linewatch = harness.argv(harness.LINEWATCH, "run", "--format", "json", "-o", report, "--")
        for _ in range(rounds):
            ours.append(timed(linewatch, load))
            hertz = json.loads(report.read_text())["totals"]["samples"] / ours[-1].gaps.cpu_seconds
            if hertz < 1:
                raise RuntimeError("linewatch run took no samples")
            bare.append(timed([], load))
            perfs.append(timed([*loads.perf_record(hertz, directory), "--"], load))

    def slowdown(timings: list[Timing]) -> interval.Interval:
        return interval.of_mean(timing.slowdown(alone) for timing, alone in zip(timings, bare))

    print(f"{load}: {rounds} rounds of {SECONDS} s at {hertz:.0f} samples a CPU second")
    met = interval.at_most("slowdown under linewatch run", slowdown(ours), TARGET, ".2%")
    interval.show("slowdown under perf record at the same rate", f"{slowdown(perfs):.2%}")
    for name, timings in {"linewatch": ours, "perf": perfs}.items():
        added = interval.of_mean(t.wall_seconds - b.wall_seconds for t, b in zip(timings, bare))
        interval.show(f"seconds for {name} to start and finish", f"{added:.2f}")
    return met


def finds_the_demo() -> bool:
    found = sum(score.is_answered(DEMO, observe.under_run(DEMO, SECONDS)) for _ in range(DEMO_RUNS))
    outcome = "met" if found == DEMO_RUNS else "MISSED"
    print(f"The demo's line, found and named in 2 s: {found} of {DEMO_RUNS} runs: {outcome}")
    return found == DEMO_RUNS


def measure(seconds: float) -> bool:
    rounds = max(3, round((seconds - SECONDS * DEMO_RUNS) / 8 / len(loads.LOADS)))
    return all([*(measure_load(load, rounds) for load in loads.LOADS), finds_the_demo()])
