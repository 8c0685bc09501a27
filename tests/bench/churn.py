"""The agent under pods, processes and threads that come and go, while it is scraped."""

import collections
import contextlib
import itertools
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import harness
from bench import interval, memory
from pods import Pod
from workloads.answers import Build

CGROUPS, ALIVE = 5000, 250
# The most series that the docs allow a workload under the timer, and the rest of a node.
SERIES = ALIVE * 19 + 500
SOAK_SECONDS = 1800


@dataclass
class Watch:
    """Scrapes, and keeps what must stay bounded."""

    agent: harness.Agent
    own: Path
    last: dict[tuple[str, str], float] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=list)
    series: list[int] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)
    childless: list[float] = field(default_factory=list)  # the agent's resident megabytes alone
    descriptors: list[int] = field(default_factory=list)
    workloads: set[str] = field(default_factory=set)
    backwards: int = 0
    unbalanced: int = 0

    def scrape(self) -> None:
        start = time.perf_counter()
        _, text = self.agent.get("/metrics")
        self.seconds.append(time.perf_counter() - start)
        metrics = harness.parse_metrics(text)
        now = {(s.name, str(s.labels)): s.value for s in metrics.series if s.name.endswith("_total")}
        self.backwards += sum(now[key] < self.last[key] for key in now.keys() & self.last.keys())
        self.last = now
        taken, *fates = (
            metrics.total(f"linewatch_samples_{name}_total") for name in ("taken", "counted", "filtered", "lost")
        )
        # A CPU may have counted a tick that it has not sent yet.
        self.unbalanced += not 0 <= taken - sum(fates) <= (os.cpu_count() or 1)
        self.series.append(len(metrics.series))
        self.workloads |= {s.labels["workload"] for s in metrics.select("linewatch_samples_total")}
        self.megabytes.append(sum(memory.held_megabytes(self.agent, self.own, metrics)))
        self.childless.append(memory.resident_bytes(self.agent.process.pid, ("Rss",)) / 1e6)
        self.descriptors.append(len(os.listdir(f"/proc/{self.agent.process.pid}/fd")))

    def is_sound(self) -> bool:
        print(f"{len(self.seconds)} scrapes, in which {len(self.workloads)} workloads were seen")
        return all(
            [
                interval.counted("counters that went backwards", self.backwards, 0),
                interval.counted("scrapes whose samples did not add up", self.unbalanced, 0),
                interval.counted("the most series", max(self.series), SERIES),
            ]
        )


@contextlib.contextmanager
def churning(*options: harness.Argument) -> Iterator[tuple[Watch, Path, Iterator[Path]]]:
    """Gives the watched cgroup, and new pods in it. Each removes the oldest, past ALIVE."""
    alive: collections.deque[contextlib.ExitStack] = collections.deque()
    with (
        tempfile.TemporaryDirectory() as host,
        harness.own_cgroup("node") as node,
        harness.own_cgroup("agent") as own,
        harness.serve("--cgroup", node, "--hostfs", host, *options, cgroup=own) as agent,
    ):

        def pods() -> Iterator[Path]:
            for number in itertools.count():
                if len(alive) == ALIVE:
                    alive.popleft().close()
                alive.append(contextlib.ExitStack())
                pod = Pod("production", f"checkout-7d9f8b6c5-{number:05}")
                yield alive[-1].enter_context(pod.made(node, Path(host)))

        try:
            yield Watch(agent, own), node, pods()
        finally:
            for stack in alive:
                stack.close()


def measure(seconds: float) -> bool:
    """One busy process visits each pod. A scrape a second meets a new snapshot each time."""
    load = Build("one_cpu", "gcc-O2").command(3600)
    with churning("-F", 499) as (watch, _, pods), harness.running(load) as visitor:
        due = time.monotonic()
        for cgroup in itertools.islice(pods, CGROUPS):
            (cgroup / "cgroup.procs").write_text(str(visitor.pid))
            time.sleep(seconds / CGROUPS)
            if time.monotonic() > due:
                watch.scrape()
                due = time.monotonic() + 1
    interval.show("scrapes, in ms", f"{interval.of_mean(watch.seconds).times(1000):.1f}")
    slow = sorted(watch.seconds)[math.ceil(0.99 * len(watch.seconds)) - 1]
    return all(
        [
            watch.is_sound(),
            interval.counted("the most memory, in MB", max(watch.megabytes), 50),
            interval.counted("the 99th percentile of scrapes, in ms", 1000 * slow, 25),
        ]
    )


def soak(_: float) -> bool:
    """Each pod runs one short contended process, some of which keep starting threads."""
    programs = itertools.cycle(["fork_join", "server", "many_objects", "shared_memory", "padded"])
    end = time.monotonic() + SOAK_SECONDS
    with churning() as (watch, node, pods):
        steady = ["nice", "-n19", *Build("five_percent", "gcc-O2").command(2 * SOAK_SECONDS)]
        with harness.running(steady, node):
            while time.monotonic() < end:
                command = harness.in_cgroup(next(pods), Build(next(programs), "gcc-O2").command(0.25))
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
                watch.scrape()
                time.sleep(0.25)

    def medians(values: list[float] | list[int], parts: int) -> list[float]:
        size = len(values) // parts
        return [sorted(values[i * size : (i + 1) * size])[size // 2] for i in range(parts)]

    def growth(values: list[float] | list[int]) -> float:
        """From the second quarter to the last."""
        _, second, _, last = medians(values, 4)
        return last - second

    for title, values in ("MB, every three minutes", watch.megabytes), ("  the agent's process", watch.childless):
        interval.show(title, " ".join(f"{each:.1f}" for each in medians(values, 10)))
    return all(
        [
            watch.is_sound(),
            interval.counted("growth of memory, in MB", growth(watch.megabytes), 1),
            interval.counted("growth of descriptors", growth(watch.descriptors), 2),
        ]
    )
