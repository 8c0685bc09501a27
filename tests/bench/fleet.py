"""What `linewatch serve` costs under the spinner (serve.py), and under other loads.

The agent's CPU time and memory are measured under each load. What it takes from the load itself is
below any load's own noise, so that is the load's count of traps and of process records, each times
its cost in paired turns, on top of the cost of ticks on CPUs that are always busy, at
the highest rate that the agent chose.
"""

import mmap
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import harness
from bench import interval, loads, memory, serve
from bench.interval import Interval
from workloads.answers import HERE, Build

CPUS = len(os.sched_getaffinity(0))
WINDOWS = 10
BUILD = f"ls {HERE}/*.c | xargs -n1 -P{CPUS} gcc -O1 -D_GNU_SOURCE -c -o /dev/null"
LOADS = {
    "idle": ["sleep", "3600"],
    "a contended loop": Build("server", "gcc-O2").command(3600),
    "a parallel build": ["sh", "-c", f"while :; do {BUILD}; done"],
    "a JVM": Build("java_tickets", "java").command(3600),
    "500 threads": harness.argv(loads.SPINNER.with_name("crowd"), 3600),
}
COUNTS = "linewatch_watchpoint_traps_total", "linewatch_process_records_total"


@dataclass(frozen=True)
class Prices:
    """As parts of the machine."""

    quiet: serve.Cost
    trap: Interval  # for one a second
    record: Interval

    def of(self, hertz: float, traps: float, records: float) -> Interval:
        """From their rates."""
        ticks = self.quiet.interrupts.times(hertz / self.quiet.hertz)
        return ticks + self.trap.times(traps) + self.record.times(records)


def price_of_a_trap() -> Interval:
    """With its part of opening, arming and closing the burst."""
    output = subprocess.check_output(harness.argv(loads.SPINNER.with_name("bursts"), 2000), text=True)
    rounds = [[float(word) for word in line.split()] for line in output.splitlines()]

    def price(some: list[list[float]]) -> float:
        traps, free_seconds, free_steps, seconds, steps = map(sum, zip(*some))
        return float(seconds - steps * free_seconds / free_steps) / traps / CPUS

    return interval.of_mean(price(rounds[start : start + 100]) for start in range(0, len(rounds), 100))


def anonymous_share() -> float:
    """Of the build's records. They are cheaper, since they have no path."""
    with tempfile.TemporaryDirectory() as directory:
        data = f"{directory}/perf.data"
        subprocess.run(["perf", "record", "-qNd", "-e", "dummy", "-o", data, "sh", "-c", BUILD], check=True)
        show = ["perf", "script", "-i", data, "--show-mmap-events", "--show-task-events"]
        records = subprocess.check_output(show, text=True).splitlines()
    return sum(line.endswith(("//anon", "[heap]", "[stack]")) for line in records) / len(records)


def price_of_a_record() -> Interval:
    """This process maps memory with an agent, and with none. A twin that is merely not watched
    would pay too: the kernel spells out each path before it asks who wants it."""
    count, anonymous = 300, anonymous_share()

    def seconds_to_map(descriptor: int) -> float:
        time.sleep(0.03)  # for the agent to empty its ring
        start = time.thread_time()
        for _ in range(count):
            mmap.mmap(descriptor, 1, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ).close()
        return (time.thread_time() - start) / count

    def seconds() -> float:
        (watched / "cgroup.procs").write_text("0")
        try:
            return statistics.median(
                anonymous * seconds_to_map(-1) + (1 - anonymous) * seconds_to_map(file.fileno()) for _ in range(5)
            )
        finally:
            (harness.cgroup2_mount() / home / "cgroup.procs").write_text("0")

    def difference() -> float:
        with harness.serve("--cgroup", watched):
            with_agent = seconds()
        return with_agent - seconds()

    home = Path("/proc/self/cgroup").read_text().split("0::/")[1].strip()
    with open(__file__, "rb") as file, harness.own_cgroup() as watched:
        return interval.of_mean(difference() / CPUS for _ in range(100))


def measure_load(name: str, prices: Prices, seconds: float) -> bool:
    with (
        harness.own_cgroup("load") as watched,
        harness.own_cgroup("agent") as own,
        harness.serve("--cgroup", watched, cgroup=own) as agent,
        harness.running(LOADS[name], watched),
    ):
        time.sleep(seconds / 4)  # to find and name
        first, shares, megabytes, hertz = agent.scrape(), [], [], 0.0
        for _ in range(WINDOWS):
            start, before = time.monotonic(), serve.cpu_seconds(own)
            time.sleep(seconds / WINDOWS)
            last = agent.scrape()
            shares.append((serve.cpu_seconds(own) - before) / (time.monotonic() - start) / CPUS)
            hertz = max(hertz, last.total(serve.RATE))
            megabytes.append(sum(memory.held_megabytes(agent, own, last)))
        descriptors = len(os.listdir(f"/proc/{agent.process.pid}/fd"))
    traps, records = ((last.total(count) - first.total(count)) / seconds for count in COUNTS)
    print(f"{name}: {hertz:.0f} Hz, {traps:.0f} traps and {records:.0f} records a second, {descriptors} descriptors")
    process = interval.of_mean(shares)
    met = interval.at_most("of the machine", process + prices.of(hertz, traps, records), serve.TARGET, ".3%")
    interval.show("  the agent and its children", f"{process:.3%}")
    return interval.at_most("MB", interval.of_mean(megabytes), 50, ".1f") and met


def measure(seconds: float) -> bool:
    quiet, contended = (serve.measure_load(load, seconds / len(loads.LOADS)) for load in loads.LOADS)
    prices = Prices(quiet, price_of_a_trap(), price_of_a_record())
    interval.show("microseconds for a trap", f"{prices.trap.times(1e6 * CPUS):.1f}")
    interval.show("microseconds for a process record", f"{prices.record.times(1e6 * CPUS):.2f}")
    met = [cost.total.high <= serve.TARGET for cost in (quiet, contended)]
    return all(met + [measure_load(name, prices, seconds / 6) for name in LOADS])
