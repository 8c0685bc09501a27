"""What `linewatch serve` costs a machine whose CPUs are all busy.

The cost has two parts. One is the CPU time of the profiler's cgroup, while a spinner runs without
pause and the agent is scraped. The other is the time that interrupts, BPF and traps take from that
spinner, less what they take from a twin that nobody watches. The two spinners run in short turns,
because a virtual machine's own interruptions vary by more than the target within seconds.
"""

import contextlib
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import harness
from bench import interval, loads
from bench.interval import Interval
from bench.loads import Spinner

TARGET = 0.005
WINDOWS = 5
TURN_SECONDS = 0.1
RATE = "linewatch_event_sample_rate_hertz"


def cpu_seconds(cgroup: Path) -> float:
    stat = dict(line.split() for line in (cgroup / "cpu.stat").read_text().splitlines())
    return int(stat["usage_usec"]) / 1e6


@dataclass(frozen=True)
class Cost:
    """As parts of the machine."""

    interrupts: Interval
    process: Interval
    hertz: float = 0

    @property
    def total(self) -> Interval:
        return self.interrupts + self.process


@dataclass(frozen=True)
class Pair:
    watched: Spinner
    twin: Spinner  # stopped, but for its turns

    def cost(self, profiler: Path, seconds: float, end_window: Callable[[], object]) -> Cost:
        def pass_window() -> None:
            time.sleep(seconds / 2 / WINDOWS)
            end_window()

        def window() -> float:
            before = cpu_seconds(profiler)
            gaps = self.watched.gaps_during(pass_window)
            return (cpu_seconds(profiler) - before) / gaps.cpu_seconds

        process = interval.of_mean(window() for _ in range(WINDOWS))
        rounds = max(3, round(seconds / 2 / 4 / TURN_SECONDS))
        return Cost(interval.of_mean(self.differences(rounds)), process)

    def differences(self, rounds: int) -> list[float]:
        """How much more of its time the watched spinner loses to interrupts than its twin."""

        def difference() -> float:
            order = self.watched, self.twin, self.twin, self.watched
            a, b, c, d = (spinner.take_turn(TURN_SECONDS).interrupted for spinner in order)
            return (a + d - b - c) / 2

        self.watched.process.send_signal(signal.SIGSTOP)
        differences = [difference() for _ in range(rounds)]
        self.watched.process.send_signal(signal.SIGCONT)
        return differences


@contextlib.contextmanager
def spinners(load: str) -> Iterator[tuple[Pair, Path]]:
    """With the cgroup of the watched one."""
    with harness.own_cgroup() as aside, harness.own_cgroup("load") as watched, loads.spinning(load, aside) as twin:
        twin.process.send_signal(signal.SIGSTOP)
        with loads.spinning(load, watched) as spinner:
            yield Pair(spinner, twin), watched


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


def measure_load(load: str, seconds: float) -> Cost:
    sign_of_work = f"linewatch_{'site_samples' if load == 'contended' else 'samples'}_total"
    with spinners(load) as (pair, watched):
        with (
            harness.own_cgroup("agent") as own,
            harness.serve("--cgroup", watched, cgroup=own) as agent,
        ):
            harness.wait_for(lambda: agent.scrape().select(sign_of_work), sign_of_work, 60, 0.5)
            start_seconds = cpu_seconds(own)
            ours = pair.cost(own, 0.75 * seconds, agent.scrape)
            metrics = agent.scrape()
        hertz = metrics.total(RATE)
        ours = replace(ours, hertz=hertz)
        with perf_attached(pair.watched.process.pid, hertz) as own:
            perfs = pair.cost(own, 0.25 * seconds, lambda: None)

    bursts = metrics.total("linewatch_watchpoint_bursts_total")
    print(f"{load}: {0.75 * seconds:.0f} s at {hertz:.0f} Hz, with {bursts:.0f} bursts")
    interval.at_most("linewatch serve, of the machine", ours.total, TARGET, ".3%")
    interval.show("  interrupts, BPF and traps", f"{ours.interrupts:.3%}")
    interval.show("  the agent and its children", f"{ours.process:.3%}")
    interval.show("perf record at the same rate", f"{perfs.total:.3%}")
    interval.show("CPU seconds to start, find and name, once", f"{start_seconds:.3f}")
    return ours
