"""A real Prometheus scrapes the real agent, which watches a contended and a padded program."""

import contextlib
import re
from types import SimpleNamespace

import harness
import monitoring
import pytest
from live.marks import live
from pods import Pod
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
PODS = Pod("shop", "cart-0"), Pod("test", "padded-0")


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    host = tmp_path_factory.mktemp("host")
    with contextlib.ExitStack() as stack:
        parent = stack.enter_context(harness.own_cgroup("prometheus"))
        options = ("--source", "timer", "--cgroup", parent, "--hostfs", host)
        agent = stack.enter_context(harness.serve(*options))
        query = stack.enter_context(monitoring.prometheus(host, agent.port))
        for pod, twin in zip(PODS, (False, True)):
            cgroup = stack.enter_context(pod.made(parent, host))
            stack.enter_context(harness.running(Build("server", "gcc-O2", twin=twin).command(240), cgroup))

        def shares():
            by_name = {row["workload"]: share for row, share in query(CONTENDED_SHARE)}
            return [by_name.get(pod.workload) for pod in PODS]

        def has_settled():
            contended, padded = shares()
            fields = [cost for _, cost in query(COSTLIEST_FIELDS) if cost > 0]
            return (contended or 0) > 0.1 and padded is not None and len(fields) >= 2

        with contextlib.suppress(TimeoutError):  # the tests say what is missing
            harness.wait_for(has_settled, "contention", 90, interval=1)
        yield SimpleNamespace(agent=agent, query=query, shares=shares, options=options)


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
    assert watched.agent.promtool_remarks() == ""


def test_the_dashboards_have_data_and_tell_the_command(watched):
    queries = list(monitoring.dashboard_queries())
    hardware = {title for title, _ in queries if "(hardware)" in title}
    with contextlib.suppress(TimeoutError):  # The agent reads its events' times every few seconds.
        harness.wait_for(lambda: monitoring.empty_panels(watched.query) == hardware, "panels", 20, interval=1)
    assert monitoring.empty_panels(watched.query) == hardware
    ((row, _),) = watched.query(dict(queries)["Contended workloads"])
    assert (row["verdict"], row["command"]) == ("false_sharing", "linewatch top --pod shop/cart-0")


def test_the_recorded_share_has_the_pods_labels(watched):
    ((row, _),) = harness.wait_for(lambda: watched.query("workload:linewatch_contended:ratio_rate5m > 0"), "the rule")
    assert (row["namespace"], row["pod"], row["container"]) == ("shop", "cart-0", "app")


@pytest.mark.parametrize("attached", [True, False])
@pytest.mark.parametrize(
    "choice, pod",
    [("--pod=shop/cart-0", PODS[0]), ("--filter=pod == padded-*", PODS[1]), ("--filter=namespace != test", PODS[0])],
)
def test_top_selects_a_pod(watched, attached, choice, pod):
    options = watched.options[4 if "--pod" in choice else 2 :]
    how = ("--socket", watched.agent.socket) if attached else ("--standalone",)
    report = harness.report("top", "--duration", 0.5, "--sort", "workload", *how, *options, choice)
    assert [group["workload"] for group in report["groupings"][0]["groups"]] == [pod.workload]


def test_a_pod_that_is_not_here(watched):
    result = harness.linewatch("top", "--pod", "shop/cart-1", *watched.options[4:])
    assert result.returncode == 1 and "Did you mean shop/cart-0?" in result.stderr
