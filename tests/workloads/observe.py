"""Runs a workload under `linewatch run` or `linewatch serve`, and returns what was found."""

import re
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import harness
from workloads.answers import Build


@dataclass(frozen=True)
class Access:
    offset: int | None  # metrics have none
    function: str
    data: str


@dataclass(frozen=True)
class Finding:
    verdict: str
    accesses: list[Access]
    instances: int | None = None  # metrics have none


def short_function(name: str) -> str:
    """The last part of a qualified name, without template arguments or a clone's suffix."""
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    name = re.sub(r"(\.(isra|part|constprop|cold|\d+)|::h[0-9a-f]{16})+$", "", name)
    return re.split(r"::|\.", name)[-1]


def _access(offset: int | None, names: dict[str, str]) -> Access:
    return Access(offset, names.get("function", ""), names.get("data", ""))


def from_report(report: harness.Report) -> list[Finding]:
    return [
        Finding(f["verdict"], [_access(a["offset"], a) for a in f["accesses"]], f["instances"])
        for f in report["lines"]
    ]


def from_metrics(metrics: harness.Metrics, build: Build) -> list[Finding]:
    """Metrics have sites but no lines, so sites are grouped by verdict and by the known line that
    their function belongs to. Sites of any other function count with the first line."""
    line_of = {
        function: rank
        for rank, line in enumerate(build.lines)
        for field in line.fields
        for function in field.by
    }
    sites: dict[tuple[int, str], list[harness.Series]] = defaultdict(list)
    for series in metrics.series:
        if re.fullmatch(r"linewatch_site_(cpu_seconds|load_cycles)_total", series.name):
            rank = line_of.get(short_function(series.labels.get("function", "")), 0)
            sites[rank, series.labels["verdict"]].append(series)
    findings = [
        Finding(verdict, [_access(None, site.labels) for site in group])
        for (_, verdict), group in sorted(sites.items(), key=lambda g: -sum(s.value for s in g[1]))
    ]
    counted = metrics.select("linewatch_contended_samples_total")
    siteless = {s.labels["verdict"] for s in counted if s.value} - {f.verdict for f in findings}
    return findings + [Finding(verdict, []) for verdict in sorted(siteless)]


def under_run(build: Build, seconds: float) -> list[Finding]:
    report = harness.profile(build.command(seconds))
    if not report["totals"]["samples"]:
        raise RuntimeError(f"{build.name} was not sampled")
    return from_report(report)


def under_serve(
    build: Build, seconds: float, enough: Callable[[list[Finding]], bool]
) -> list[Finding]:
    """Scrapes once a second, until the time is up or three scrapes in a row are enough."""
    with (
        harness.own_cgroup("workload") as cgroup,
        harness.serve("--cgroup", cgroup) as agent,
        harness.running(build.command(seconds + 60), cgroup) as workload,
    ):
        deadline = time.monotonic() + seconds
        streak = 0
        while True:
            time.sleep(1)
            if workload.poll() is not None:
                raise RuntimeError(f"{build.name} exited with {workload.returncode}")
            metrics = agent.scrape()
            findings = from_metrics(metrics, build)
            streak = streak + 1 if enough(findings) else 0
            if streak == 3 or time.monotonic() >= deadline:
                break
    if not metrics.total("linewatch_samples_counted_total"):
        raise RuntimeError(f"{build.name} was not sampled")
    return findings
