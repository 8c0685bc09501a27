"""What `linewatch serve` costs a machine whose CPUs are all busy.

The cost has two parts, each free of the hypervisor's steal and of other processes: the time that
interrupts, BPF and traps take from a spinner, less that in the windows before and after with no
profiler; and the CPU time of the profiler's cgroup. Every round starts a new agent, lets it find
and name what there is, and then measures a window with one scrape in it. Work that recurs less
often than once a window needs more --seconds to be seen.
"""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import harness
from bench import interval, loads
from bench.loads import Gaps, Spinner

TARGET = 0.005
ROUNDS = 5


@dataclass(frozen=True)
class Cost:
    """As parts of the machine."""

    interrupts: float
    process: float
    every_gap: float  # a noisy check on the other two: it leaves nothing out


@dataclass(frozen=True)
class Window:
    gaps: Gaps
    process: float

    def cost(self, before: Gaps, after: Gaps) -> Cost:
        return Cost(
            self.gaps.interrupted - (before.interrupted + after.interrupted) / 2,
            self.process,
            self.gaps.total - (before.total + after.total) / 2,
        )


def cpu_seconds(cgroup: Path) -> float:
    stat = dict(line.split() for line in (cgroup / "cpu.stat").read_text().splitlines())
    return int(stat["usage_usec"]) / 1e6


def window(spinner: Spinner, profiler: Path, action: Callable[[], object]) -> Window:
    before = cpu_seconds(profiler)
    gaps = spinner.gaps_during(action)
    return Window(gaps, (cpu_seconds(profiler) - before) / gaps.cpu_seconds)


@dataclass(frozen=True)
class AgentRound:
    window: Window
    start_seconds: float  # of CPU time before the window
    hertz: float
    bursts: float  # in the window


def with_agent(spinner: Spinner, load: str, watched: Path, seconds: float) -> AgentRound:
    sign_of_work = f"linewatch_{'site_samples' if load == 'contended' else 'samples'}_total"
    with (
        harness.own_cgroup("agent") as own,
        harness.serve("--cgroup", watched, cgroup=own) as agent,
    ):
        scrapes = []

        def scrape_after(wait: float) -> bool:
            time.sleep(wait)
            scrapes.append(agent.scrape())
            return any(series.value for series in scrapes[-1].select(sign_of_work))

        harness.wait_for(lambda: scrape_after(0.25), sign_of_work, 60)
        start_seconds = cpu_seconds(own)
        measured = window(spinner, own, lambda: scrape_after(seconds))
    first, last = (s.total("linewatch_watchpoint_bursts_total") for s in scrapes[-2:])
    hertz = max(s.value for s in scrapes[-1].select("linewatch_event_sample_rate_hertz"))
    return AgentRound(measured, start_seconds, hertz, last - first)


@contextlib.contextmanager
def perf_attached(pid: int, hertz: float) -> Iterator[Path]:
    """Yields perf's cgroup once perf is sampling."""
    with harness.own_cgroup("perf") as own, tempfile.TemporaryDirectory() as directory:
        command = [*loads.perf_record(hertz, directory), "--control", "fd:0,1", "-p", str(pid)]
        pipe = subprocess.PIPE
        with harness.started(harness.in_cgroup(own, command), stdin=pipe, stdout=pipe) as perf:
            assert perf.stdin and perf.stdout
            print("ping", file=perf.stdin, flush=True)
            if "ack" not in perf.stdout.readline():
                raise RuntimeError("perf record did not start")
            yield own


def measure_load(load: str, seconds: float) -> bool:
    unit = seconds / ROUNDS / 12
    rounds, ours, perfs = [], [], []
    with harness.own_cgroup("load") as watched, loads.spinning(load, watched) as spinner:

        def alone() -> Gaps:
            time.sleep(loads.SETTLE_SECONDS)
            return spinner.gaps_during(lambda: time.sleep(unit))

        before = alone()
        for _ in range(ROUNDS):
            rounds.append(agent := with_agent(spinner, load, watched, 6 * unit))
            between = alone()
            with perf_attached(spinner.process.pid, agent.hertz) as own:
                perf = window(spinner, own, lambda: time.sleep(2 * unit))
            after = alone()
            ours.append(agent.window.cost(before, between))
            perfs.append(perf.cost(between, after))
            before = after

    def both(costs: list[Cost]) -> interval.Interval:
        return interval.of_mean(cost.interrupts + cost.process for cost in costs)

    bursts = sum(each.bursts for each in rounds)
    print(f"{load}: {ROUNDS} x {6 * unit:.1f} s at {agent.hertz:.0f} Hz, with {bursts:.0f} bursts")
    met = interval.at_most("linewatch serve, of the machine", both(ours), TARGET, ".3%")
    for title, figure in {
        "  interrupts, BPF and traps": interval.of_mean(cost.interrupts for cost in ours),
        "  the agent and its children": interval.of_mean(cost.process for cost in ours),
        "  by every gap, steal and other tasks too": interval.of_mean(c.every_gap for c in ours),
        "perf record at the same rate": both(perfs),
    }.items():
        interval.show(title, f"{figure:.3%}")
    start = interval.of_mean(each.start_seconds for each in rounds)
    interval.show("CPU seconds to start, find and name, once", f"{start:.3f}")
    return met


def measure(seconds: float) -> bool:
    return all([measure_load(load, seconds / len(loads.LOADS)) for load in loads.LOADS])
