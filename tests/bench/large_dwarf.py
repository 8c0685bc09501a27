"""`linewatch serve` while it names lines in a program with 500 MB of DWARF, and afterwards."""

import contextlib
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import harness
from bench import interval, memory

DWARF_BYTES = 500_000_000
SOURCES = Path(__file__).parent / "large"
# Each takes a search through every unit.
NAMES = {"tally.left", "tally.right"}
SLOWEST_SCRAPE = 0.25
LONGEST_PAUSE = 2.5  # between two snapshots, which come once a second


def dwarf_bytes(file: Path) -> int:
    listing = subprocess.check_output(["size", "-A", file], text=True)
    return sum(map(int, re.findall(r"^\.debug_info +(\d+)", listing, re.MULTILINE)))


def build(directory: Path) -> Path:
    """Links one object that is full of types many times, and the variable's unit last."""
    # Some assemblers compress by default, which would hide the size.
    subprocess.run(
        ["g++", "-O2", "-g", "-gz=none", "-fno-eliminate-unused-debug-types", "-c", *SOURCES.glob("*.cpp")],
        cwd=directory,
        check=True,
    )
    copies = DWARF_BYTES // dwarf_bytes(directory / "ballast.o") + 1
    objects = ["main.o", *["ballast.o"] * copies, "tally.o"]
    subprocess.run(["g++", "-Wl,--no-keep-memory", "-o", "large", *objects], cwd=directory, check=True)
    return directory / "large"


@dataclass(frozen=True)
class Moment:
    time: float
    scrape_seconds: float
    metrics: harness.Metrics
    megabytes: float

    @property
    def taken(self) -> float:
        return self.metrics.total("linewatch_samples_taken_total")

    @property
    def named(self) -> bool:
        sites = self.metrics.select("linewatch_site_samples_total")
        return NAMES <= {site.labels.get("data") for site in sites}


def observe(agent: harness.Agent, cgroup: Path) -> Moment:
    time.sleep(0.2)
    start = time.monotonic()
    _, body = agent.get("/metrics")
    seconds = time.monotonic() - start
    metrics = harness.parse_metrics(body)
    return Moment(start, seconds, metrics, sum(memory.held_megabytes(agent, cgroup, metrics)))


def longest_pause(moments: list[Moment]) -> float:
    """The longest time for which the published count of samples stood still."""
    changes = [now.time for before, now in zip(moments, moments[1:]) if now.taken > before.taken]
    times = [moments[0].time, *changes, moments[-1].time]
    return max(later - earlier for earlier, later in zip(times, times[1:]))


def measure(seconds: float) -> bool:
    with contextlib.ExitStack() as stack:
        program = build(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        print(f"The program has {dwarf_bytes(program) / 1e6:.0f} MB of .debug_info")
        watched = stack.enter_context(harness.own_cgroup("load"))
        own = stack.enter_context(harness.own_cgroup("agent"))
        agent = stack.enter_context(harness.serve("--cgroup", watched, cgroup=own))
        stack.enter_context(harness.started(harness.in_cgroup(watched, [program, 3600])))
        naming = [observe(agent, own)]
        while not naming[-1].named:
            if naming[-1].time > naming[0].time + 120:
                raise RuntimeError("the line was not named in two minutes")
            naming.append(observe(agent, own))
        time.sleep(10)
        later = [observe(agent, own)]
        while later[-1].time < later[0].time + seconds / 2:
            later.append(observe(agent, own))

    last = later[-1].metrics
    lost = last.total("linewatch_samples_lost_total", reason="ring_full")
    budget = memory.budget_megabytes(int(last.total("linewatch_sampled_cpus")))
    interval.show("seconds until it is named", f"{naming[-1].time - naming[0].time:.1f}")
    interval.show("MB at most while naming", f"{max(m.megabytes for m in naming):.0f}")
    interval.show("samples taken", f"{later[-1].taken:.0f}")
    figures = [
        ("samples lost to a full ring", lost, 0),
        ("seconds for the slowest scrape", max(m.scrape_seconds for m in naming), SLOWEST_SCRAPE),
        ("seconds without new samples", longest_pause(naming), LONGEST_PAUSE),
        ("MB at most, from 10 s after the name", max(m.megabytes for m in later), budget),
    ]
    return all(
        [
            interval.at_most(title, interval.Interval(value, value, value), limit, ".3g")
            for title, value, limit in figures
        ]
    )
