"""A timer profile of 30 seconds, beside `perf record --user-regs` and `perf report --sort srcline`.

Each profiler attaches to the load, so its own CPU time leaves out the interrupts. Its memory is the
peak of all its processes together, counting a shared page once.
"""

import contextlib
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import harness
from bench import interval, memory
from bench.serve import cpu_seconds
from workloads.answers import Build

SECONDS, HERTZ = 30, 401
LOADS = (Build("server", "gcc-O2"), Build("rust_progress", "rustc-O0"))


@dataclass
class Profiler:
    cgroup: Path
    megabytes: float = 0
    unbacked: float = 0  # those that no file holds, and the kernel cannot take back

    def note_memory(self) -> None:
        total = unbacked = 0
        for pid in map(int, (self.cgroup / "cgroup.procs").read_text().split()):
            with contextlib.suppress(OSError):
                kernel = memory.kernel_bytes(pid)
                total += memory.resident_bytes(pid, ("Pss",)) + kernel
                unbacked += memory.resident_bytes(pid, ("Anonymous",)) + kernel
        self.megabytes = max(self.megabytes, total / 1e6)
        self.unbacked = max(self.unbacked, unbacked / 1e6)

    def start(self, *command: harness.Argument) -> contextlib.AbstractContextManager["subprocess.Popen[str]"]:
        quiet = subprocess.DEVNULL
        return harness.started(harness.in_cgroup(self.cgroup, command), stdout=quiet, stderr=quiet)

    def finish(self, process: "subprocess.Popen[str]") -> None:
        while process.poll() is None:
            self.note_memory()
            time.sleep(0.005)
        if process.returncode not in (0, -signal.SIGINT):
            raise RuntimeError(f"{process.args!r} exited with {process.returncode}")


def one_pair(load: Build) -> list[tuple[float, float, float, float]]:
    """For each: CPU seconds, seconds from the end to the answer, and the two kinds of megabytes. Both
    sample the same 30 seconds, and then the load stops and they answer in turn."""
    with contextlib.ExitStack() as stack:
        data = Path(stack.enter_context(tempfile.TemporaryDirectory()), "data")
        program = stack.enter_context(harness.running(load.command(600)))
        stack.callback(program.send_signal, signal.SIGCONT)
        ours, perf = (Profiler(stack.enter_context(harness.own_cgroup())) for _ in range(2))
        both = ("-F", HERTZ, "-p", program.pid)
        top = stack.enter_context(ours.start(harness.LINEWATCH, "top", "--duration", 600, "--standalone", *both))
        options = "record -e cpu-clock --user-regs --no-bpf-event --no-buildid-cache -o".split()
        record = stack.enter_context(perf.start("perf", *options, data, *both))
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            ours.note_memory()
            time.sleep(0.05)
        program.send_signal(signal.SIGSTOP)
        costs = []
        for profiler, process in (ours, top), (perf, record):
            start = time.monotonic()
            process.send_signal(signal.SIGINT)
            profiler.finish(process)
            if profiler is perf:
                with perf.start("perf", "report", "--stdio", "--sort", "srcline", "-i", data) as report:
                    perf.finish(report)
            wait = time.monotonic() - start
            costs.append((cpu_seconds(profiler.cgroup), wait, profiler.megabytes, profiler.unbacked))
    return costs


def measure(seconds: float) -> bool:
    met = True
    for load in LOADS:
        pairs = [one_pair(load) for _ in range(max(3, round(seconds / SECONDS / len(LOADS))))]
        print(f"{load.name}: {len(pairs)} pairs")
        for index, title in enumerate(("CPU seconds", "seconds until the answer", "peak MB", "peak MB without files")):
            for side, name in enumerate(("linewatch", "perf")):
                interval.show(f"{title}, {name}", f"{interval.of_mean(p[side][index] for p in pairs):.3f}")
            ratio = interval.of_ratio(theirs[index] / ours[index] for ours, theirs in pairs)
            met &= interval.above("  times better", ratio, 2, ".1f")
    return met
