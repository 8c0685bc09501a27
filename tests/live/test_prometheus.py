"""A real Prometheus scrapes the real agent, which watches a contended and a padded program."""

import contextlib
import json
import re
import subprocess
import urllib.parse
from types import SimpleNamespace

import harness
import pytest
from live.marks import live
from workloads.answers import Build

pytestmark = live

EXAMPLES = [
    re.sub(r"#.*", "", query).replace("[5m]", "[20s]")
    for block in re.findall(
        r"```promql\n(.*?)```", (harness.ROOT / "docs/metrics.md").read_text(), re.DOTALL
    )
    for query in block.split("\n\n")
]
CONTENDED_SHARE, COSTLIEST_FIELDS = EXAMPLES[:2]


@contextlib.contextmanager
def prometheus(directory, target_port):
    """Gives a function that runs a PromQL query."""
    scrape = {"job_name": "linewatch", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
    config = directory / "prometheus.yml"
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]}))
    port = harness.free_port()
    command = [
        "prometheus",
        f"--config.file={config}",
        f"--storage.tsdb.path={directory / 'data'}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--log.level=warn",
    ]

    def is_ready():
        with contextlib.suppress(ConnectionError):
            return harness.http_get(port, "/-/ready")[0] == 200

    def query(promql):
        status, body = harness.http_get(port, "/api/v1/query?query=" + urllib.parse.quote(promql))
        assert status == 200, body
        return [(row["metric"], float(row["value"][1])) for row in json.loads(body)["data"]["result"]]

    with harness.started(command):
        harness.wait_for(is_ready, "Prometheus", 30)
        yield query


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        parent = stack.enter_context(harness.own_cgroup("prometheus"))
        agent = stack.enter_context(harness.serve("--source", "timer", "--cgroup", parent))
        query = stack.enter_context(prometheus(tmp_path_factory.mktemp("prometheus"), agent.port))
        names = []
        for twin in (False, True):
            cgroup = stack.enter_context(harness.own_cgroup("child", parent))
            command = harness.in_cgroup(cgroup, Build("server", "gcc-O2", twin=twin).command(120))
            stack.enter_context(harness.started(command, stdout=subprocess.DEVNULL))
            names.append(cgroup.name)

        def shares():
            rows = query(CONTENDED_SHARE)
            return [
                next((share for row, share in rows if row["workload"].endswith("/" + name)), None)
                for name in names
            ]

        def has_settled():
            contended, padded = shares()
            fields = [cost for _, cost in query(COSTLIEST_FIELDS) if cost > 0]
            return (contended or 0) > 0.1 and padded is not None and len(fields) >= 2

        with contextlib.suppress(TimeoutError):  # the tests say what is missing
            harness.wait_for(has_settled, "contention", 60, interval=1)
        yield SimpleNamespace(agent=agent, query=query, shares=shares)


def test_promql_tells_the_workloads_apart(watched):
    contended, padded = watched.shares()
    assert contended > 0.1
    assert padded == 0


def test_promql_names_the_fields(watched):
    found = {(row["data"], row["function"]) for row, _ in watched.query(COSTLIEST_FIELDS)}
    assert found == {("Stats.requests", "on_request"), ("Stats.errors", "on_error")}


def test_prometheus_accepts_every_scrape_and_every_example(watched):
    assert [value for _, value in watched.query("min_over_time(up[5m])")] == [1]
    for example in EXAMPLES:
        watched.query(example)


def test_promtool_finds_nothing(watched):
    status, text = watched.agent.get("/metrics")
    assert status == 200 and "linewatch_site_cpu_seconds_total{" in text
    result = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True, check=False
    )
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
