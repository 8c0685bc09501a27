"""Runs linewatch in a guest."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from guest.lab.machine import PATIENCE_SECONDS, Guest, GuestError, Job
from guest.lab.script import said
from harness import Argument, Metrics, Report, argv, parse_metrics, wait_for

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
            values = re.sub(r"(?m)^(#|\w+_bucket).*\n", "", seen)
            raise GuestError(f"{error}\n{self.job.stderr}\n{values}") from None

    def scrape(self) -> Metrics:
        return self.scrape_until(lambda _: True, "the first snapshot")

    def scrape_after(self, taken: int) -> Metrics:
        """The first snapshot that holds so many samples."""
        name = "linewatch_samples_taken_total"
        return self.scrape_until(lambda metrics: metrics.total(name) >= taken, f"{taken} samples")


def serve(guest: Guest, *options: Argument, prefix: Sequence[Argument] = ()) -> Agent:
    """Starts the agent, for the rest of the test, and waits until it samples."""
    agent = Agent(guest.start([*prefix, "linewatch", "serve", *options]))
    agent.scrape()
    return agent
