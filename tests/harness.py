"""What the end-to-end tests and the benchmarks share: cgroups, processes, reports and metrics."""

import contextlib
import http.client
import itertools
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
LINEWATCH = Path(os.environ.get("LINEWATCH_BINARY", BUILD / "linewatch"))
WORKLOADS = BUILD / "tests" / "workloads"
FREEZE = BUILD / "tests" / "guest" / "freeze.so"

Argument = str | Path | int | float
Report = dict[str, Any]
T = TypeVar("T")

_serial = itertools.count()


def argv(*arguments: Argument) -> list[str]:
    return [str(argument) for argument in arguments]


def wait_for(
    probe: Callable[[], T | None], what: str, seconds: float = 10, interval: float = 0.05
) -> T:
    """Returns the probe's first true value, or raises TimeoutError."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(interval)
    return value


def cgroup2_mount() -> Path:
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, path, filesystem, *_ = line.split()
        if filesystem == "cgroup2":
            return Path(path)
    raise RuntimeError("no cgroup2 filesystem is mounted")


@contextlib.contextmanager
def cgroup_at(path: Path) -> Iterator[Path]:
    """A new, empty cgroup. Whatever is left in it at the end is killed."""

    def remove() -> bool:
        for pid in (path / "cgroup.procs").read_text().split():
            # A process of another pid namespace reads as 0, which kill takes for our own group.
            if int(pid) > 0:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
        with contextlib.suppress(OSError):
            path.rmdir()
        return not path.exists()

    path.mkdir()
    try:
        yield path
    finally:
        wait_for(remove, f"{path} to empty")


def own_cgroup(
    name: str = "test", parent: Path | None = None
) -> contextlib.AbstractContextManager[Path]:
    """The same with a name that is not in use, by default of version 2."""
    return cgroup_at((parent or cgroup2_mount()) / f"linewatch-{name}-{os.getpid()}-{next(_serial)}")


def in_cgroup(cgroup: Path, command: Sequence[Argument]) -> list[str]:
    """The command, wrapped so that it joins the cgroup before it starts. It keeps its pid."""
    return argv("sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', cgroup, *command)


@contextlib.contextmanager
def started(command: Sequence[Argument], **options: Any) -> Iterator["subprocess.Popen[str]"]:
    """Runs the command in the background, and ends it and its children. Options go to Popen."""
    with subprocess.Popen(argv(*command), text=True, process_group=0, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def running(
    command: Sequence[Argument], cgroup: Path | None = None
) -> contextlib.AbstractContextManager["subprocess.Popen[str]"]:
    """The same for a load, whose output is of no interest."""
    return started(in_cgroup(cgroup, command) if cgroup else command, stdout=subprocess.DEVNULL)


def linewatch(*arguments: Argument, timeout: float = 120) -> "subprocess.CompletedProcess[str]":
    """Runs linewatch to its end, whatever its exit status."""
    return subprocess.run(
        argv(LINEWATCH, *arguments), capture_output=True, text=True, timeout=timeout, check=False
    )


def report(subcommand: str, *arguments: Argument, timeout: float = 120) -> Report:
    """The JSON report of `run`, `top` or `report`, which must succeed."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "report.json"
        result = linewatch(subcommand, "--format", "json", "-o", path, *arguments, timeout=timeout)
        if result.returncode != 0:
            raise RuntimeError(f"{result.args} exited with {result.returncode}:\n{result.stderr}")
        parsed: Report = json.loads(path.read_text())
        return parsed


def is_balanced(report: Report) -> bool:
    """Whether it took some samples, and tells what became of each."""
    books = report["accounting"]
    return bool(0 < books["taken"] == books["counted"] + books["filtered"] + sum(books["lost"].values()))


def profile(command: Sequence[Argument], *options: Argument) -> Report:
    """The JSON report of `linewatch run OPTIONS -- COMMAND`."""
    return report("run", *options, "--", *command)


@dataclass(frozen=True)
class Series:
    name: str
    labels: dict[str, str]
    value: float


@dataclass(frozen=True)
class Metrics:
    """One scrape."""

    series: list[Series]

    def select(self, name: str, /, **labels: str) -> list[Series]:
        return [s for s in self.series if s.name == name and labels.items() <= s.labels.items()]

    def total(self, name: str, /, **labels: str) -> float:
        """The sum of the matching series, of which there must be one at least."""
        if not (matching := self.select(name, **labels)):
            raise KeyError(f"no series {name}{labels}")
        return sum(series.value for series in matching)


def parse_metrics(text: str) -> Metrics:
    parse: Callable[[str], Iterator[Any]] = text_string_to_metric_families
    samples = (sample for family in parse(text) for sample in family.samples)
    return Metrics([Series(sample.name, sample.labels, sample.value) for sample in samples])


def children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    found = ""
    for path in lists:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # the thread has ended
            found += path.read_text()
    return [int(child) for child in found.split()]


def capabilities(pid: int) -> set[int]:
    """The numbers of those that any of its threads has or could take."""
    statuses = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    masks = [int(line.split()[1], 16) for line in statuses.splitlines() if "CapPrm" in line]
    return {bit for mask in masks for bit in range(64) if mask >> bit & 1}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def http_get(port: int, path: str) -> tuple[int, str]:
    """The status and body from a server on loopback."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as client:
        client.request("GET", path)
        response = client.getresponse()
        return response.status, response.read().decode()


@dataclass(frozen=True)
class Agent:
    """A running `linewatch serve`."""

    process: "subprocess.Popen[str]"
    port: int
    log: Path  # its standard error
    socket: Path

    def get(self, path: str) -> tuple[int, str]:
        return http_get(self.port, path)

    def scrape(self) -> Metrics:
        status, body = self.get("/metrics")
        if status != 200:
            raise RuntimeError(f"/metrics answered {status}: {body}")
        return parse_metrics(body)

    def promtool_remarks(self) -> str:
        """What `promtool check metrics` finds wrong with a scrape."""
        command, text = ["promtool", "check", "metrics"], self.get("/metrics")[1]
        result = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
        return result.stdout + result.stderr + ("it failed" if result.returncode else "")

    def scrape_until(self, holds: Callable[[Metrics], object], seconds: float = 30) -> Metrics:
        def probe() -> Metrics | None:
            return metrics if holds(metrics := self.scrape()) else None

        return wait_for(probe, "a scrape", seconds, interval=0.2)


@contextlib.contextmanager
def serve(
    *options: Argument,
    cgroup: Path | None = None,
    socket: Path | None = None,
    prefix: Sequence[Argument] = (),
) -> Iterator[Agent]:
    """Starts `PREFIX linewatch serve OPTIONS` on a free port and a socket of its own, and waits
    until it is ready. The agent itself runs in `cgroup`, if one is given."""
    with contextlib.ExitStack() as stack:
        port = free_port()
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        socket = socket or folder / "socket"
        command = argv(*prefix, LINEWATCH, "serve", "--listen", f"127.0.0.1:{port}")
        command += argv("--socket", socket, *options)
        log = stack.enter_context((folder / "log").open("w"))
        process = stack.enter_context(
            started(in_cgroup(cgroup, command) if cgroup else command, stderr=log)
        )
        agent = Agent(process, port, folder / "log", socket)

        def is_ready() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"serve exited: {process.returncode}\n{agent.log.read_text()}")
            if "metrics are at https" in agent.log.read_text():
                return True
            with contextlib.suppress(ConnectionError):
                return agent.get("/readyz")[0] == 200
            return False

        wait_for(is_ready, "/readyz", 30)
        yield agent
