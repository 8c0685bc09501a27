"""The spinner (spinner.c), and `perf record` as the peer that watches it."""

import contextlib
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import harness

SPINNER = harness.BUILD / "tests" / "bench" / "spinner"
# Only a contended load keeps drawing bursts of watchpoints.
LOADS = ("uncontended", "contended")
# The kernel goes on cleaning up after a profiler has gone, which would inflate the next baseline.
SETTLE_SECONDS = 0.7


@dataclass(frozen=True)
class Gaps:
    """What was taken from the spinner in a window, as parts of all the CPUs' time."""

    cpu_seconds: float
    interrupted: float  # by interrupts, BPF programs and traps, of the time that it had a CPU
    preempted: float  # by any other task
    stolen: float  # by the hypervisor

    @staticmethod
    def between(before: str, after: str) -> "Gaps":
        """From two lines of the spinner's totals."""
        seconds = (float(b) - float(a) for a, b in zip(before.split(), after.split()))
        elapsed, interrupted, preempted, stolen = seconds
        on_cpu = elapsed - preempted - stolen
        return Gaps(elapsed, interrupted / on_cpu, preempted / elapsed, stolen / elapsed)

    @property
    def in_guest(self) -> float:
        return self.interrupted * (1 - self.preempted - self.stolen) + self.preempted


@dataclass(frozen=True)
class Spinner:
    process: "subprocess.Popen[str]"

    def totals(self) -> str:
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            raise RuntimeError("the spinner has ended")
        return str(line)

    def gaps_during(self, action: Callable[[], object]) -> Gaps:
        before = self.totals()
        action()
        return Gaps.between(before, self.totals())

    def take_turn(self, seconds: float) -> Gaps:
        """Lets a stopped spinner run, and stops it again."""
        self.process.send_signal(signal.SIGCONT)
        time.sleep(0.01)
        gaps = self.gaps_during(lambda: time.sleep(seconds))
        self.process.send_signal(signal.SIGSTOP)
        return gaps


@contextlib.contextmanager
def spinning(load: str, cgroup: Path) -> Iterator[Spinner]:
    command = harness.in_cgroup(cgroup, [SPINNER, load])
    with harness.started(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        spinner = Spinner(process)
        spinner.totals()
        try:
            yield spinner
        finally:
            process.send_signal(signal.SIGCONT)


def perf_record(hertz: float, directory: str) -> list[str]:
    """It takes timer samples without registers or addresses, and analyses nothing."""
    options = "--quiet --no-buildid --no-buildid-cache --no-bpf-event -e cpu-clock".split()
    return harness.argv("perf", "record", *options, "-F", round(hertz), "-o", f"{directory}/data")
