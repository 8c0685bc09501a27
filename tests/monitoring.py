"""A real Prometheus, and the dashboards' queries."""

import contextlib
import json
import re
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path

import harness

CHART = harness.ROOT / "deploy/helm/linewatch"

Query = Callable[[str], list[tuple[dict[str, str], float]]]


@contextlib.contextmanager
def prometheus(directory: Path, target_port: int, **more: object) -> Iterator[Query]:
    """Gives a function that runs a PromQL query. `more` are keys of the scrape's config."""
    scrape = {"job_name": "linewatch", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
    settings = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}}
    rules = [str(CHART / "rules.yaml")]
    config = directory / "prometheus.yml"
    config.write_text(json.dumps({**settings, "scrape_configs": [scrape | more], "rule_files": rules}))
    port = harness.free_port()
    command = [
        "prometheus",
        f"--config.file={config}",
        f"--storage.tsdb.path={directory / 'data'}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--log.level=warn",
    ]

    def is_ready() -> bool:
        with contextlib.suppress(ConnectionError):
            return harness.http_get(port, "/-/ready")[0] == 200
        return False

    def query(promql: str) -> list[tuple[dict[str, str], float]]:
        status, body = harness.http_get(port, "/api/v1/query?query=" + urllib.parse.quote(promql))
        assert status == 200, body
        return [(row["metric"], float(row["value"][1])) for row in json.loads(body)["data"]["result"]]

    with harness.started(command):
        harness.wait_for(is_ready, "Prometheus", 30)
        yield query


def dashboard_queries() -> Iterator[tuple[str, str]]:
    """Each with the title of its panel or variable, as Grafana sends it when All is chosen."""

    def filled(promql: str) -> str:
        return re.sub(r'=~"\$\w+"', '=~".*"', promql.replace("$__rate_interval", "1m"))

    for path in sorted((CHART / "dashboards").glob("*.json")):
        board = json.loads(path.read_text())
        for panel in board["panels"]:
            yield from ((panel["title"], filled(target["expr"])) for target in panel["targets"])
        for variable in board["templating"]["list"]:
            if match := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
                yield variable["name"], filled(f"count by ({match[2]}) ({match[1]})")


def empty_panels(query: Query) -> set[str]:
    """Those with a query that gives no number."""
    return {
        title
        for title, promql in dashboard_queries()
        if not any(value == value for _, value in query(promql))
    }
