"""Runs linewatch in a guest."""

import contextlib
import json
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from guest.lab.machine import PATIENCE_SECONDS, Guest, GuestError, Job
from guest.lab.script import said
from harness import LINEWATCH, Argument, Metrics, Report, argv, parse_metrics, wait_for

URL = "http://127.0.0.1:10064"


def linewatch(subcommand: str, *arguments: Argument) -> list[str]:
    """The command for a JSON report."""
    return argv("linewatch", subcommand, "--format", "json", *arguments)


def report_of(job: Job) -> Report:
    report: Report = json.loads(job.output())
    return report


def profile(guest: Guest, player: Sequence[Argument], *options: Argument) -> tuple[Report, int]:
    """The report of `run` on a player, and how many samples the PMU took."""
    job = guest.start(linewatch("run", *options, "--", *player))
    return report_of(job), said(job.stderr, "taken")


@contextlib.contextmanager
def top(guest: Guest, *options: Argument) -> Iterator[Report]:
    """Samples for the length of the block, and then fills in the report."""
    job = guest.start(linewatch("top", *options))
    wait_for(lambda: job.stderr or not job.running(), "top to start", PATIENCE_SECONDS)
    report: Report = {}
    yield report
    job.signal("INT")
    report.update(report_of(job))


def as_text(report: Report) -> str:
    """The text report, on one line."""
    command = argv(LINEWATCH, "report", "-")
    text = subprocess.check_output(command, input=json.dumps(report), text=True)
    return " ".join(text.split())


def nonzero(counters: dict[str, int]) -> dict[str, int]:
    return {name: value for name, value in counters.items() if value}


def sampled_counters(metrics: Metrics, **labels: str) -> dict[str, int]:
    """The raw counters of the matching series, as in a report's totals, without those at 0."""
    matches = (re.fullmatch(r"linewatch_sampled_(\w+)_total", s.name) for s in metrics.series)
    names = {match[1]: match[0] for match in matches if match}
    names["samples"] = "linewatch_samples_total"
    return nonzero(
        {
            counter: int(sum(series.value for series in metrics.select(name, **labels)))
            for counter, name in names.items()
        }
    )


@dataclass(frozen=True)
class Agent:
    """A running `linewatch serve`."""

    job: Job

    def get(self, path: str) -> str:
        """The body, or nothing unless the answer is 200."""
        if not self.job.running():
            raise GuestError(f"serve has exited:\n{self.job.stderr}")
        return self.job.guest.run(f"wget -q -O - {URL}{path} || true")

    def scrape_until(self, holds: Callable[[Metrics], object], what: str) -> Metrics:
        seen = ""

        def probe() -> Metrics | None:
            nonlocal seen
            seen = self.get("/metrics")
            metrics = parse_metrics(seen)
            return metrics if seen and holds(metrics) else None

        try:
            return wait_for(probe, what, PATIENCE_SECONDS / 2, interval=0.25)
        except TimeoutError as error:
            values = re.sub(r"(?m)^(#|\w+_bucket|linewatch_(estimated|sampled)_).*\n", "", seen)
            raise GuestError(f"{error}\n{self.job.stderr}\n{values}") from None

    def scrape(self) -> Metrics:
        return self.scrape_until(lambda _: True, "the first snapshot")

    def scrape_after(self, taken: int) -> Metrics:
        """The first snapshot that holds so many samples."""
        name = "linewatch_samples_taken_total"
        return self.scrape_until(lambda metrics: metrics.total(name) >= taken, f"{taken} samples")

    def stop(self) -> None:
        self.job.signal("TERM")
        self.job.output()


def serve(guest: Guest, *options: Argument, prefix: Sequence[Argument] = ()) -> Agent:
    """Starts the agent, for the rest of the test, and waits until it samples."""
    agent = Agent(guest.start([*prefix, "linewatch", "serve", *options]))
    agent.scrape()
    return agent


def accounted(report: Report) -> dict[str, int]:
    """Where the report says that its samples went, without what is 0."""
    accounting = report["accounting"]
    parts = {name: accounting[name] for name in ("taken", "counted", "filtered")}
    return nonzero(parts | accounting["lost"])


def accounted_in(metrics: Metrics) -> dict[str, int]:
    """The same, from a scrape."""
    names = ("taken", "counted", "filtered", "lost")
    return nonzero({name: int(metrics.total(f"linewatch_samples_{name}_total")) for name in names})


def accounting(taken: int, counted: int) -> dict[str, int]:
    """What those two give when nothing is lost."""
    return nonzero({"taken": taken, "counted": counted, "filtered": taken - counted})
