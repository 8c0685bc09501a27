"""The agent's config file, and the views in it."""

import re
import signal

import harness
import pytest
from live.marks import live

pytestmark = live

CLEAN = """source: timer
freq: 199
no-watchpoints: true
type: [load, store]
views:
  - name: accepting
    filter: comm == accept
  - name: others
    filter: "!(comm == accept)"
"""
COUNTED = "linewatch_view_samples_counted_total"
LOADED = "linewatch_config_last_reload_successful"


def counts(metrics):
    return {series.labels["view"]: series.value for series in metrics.select(COUNTED)}


FORMS = {
    "clean": CLEAN.encode(),
    "crlf and a bom": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "comments": ("# ours\n---\n" + CLEAN.replace("\n", "   # why\n\n")).encode(),
    "quoted numbers": CLEAN.replace("199", '"199"').replace("true", "'True'").encode(),
    "letter case": CLEAN.replace("no-watchpoints", "No_Watchpoints").replace("timer", "TIMER").encode(),
    "utf-16": CLEAN.encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_loads_alike(cgroup, tmp_path, form):
    (path := tmp_path / "config.yaml").write_bytes(FORMS[form])
    with harness.serve("--config", path, "--cgroup", cgroup) as agent:
        metrics = agent.scrape()
    assert metrics.total("linewatch_event_sample_rate_hertz") == 199
    assert not metrics.select("linewatch_watchpoint_bursts_total")
    assert counts(metrics).keys() == {"accepting", "others"}


def test_the_command_line_goes_before_the_file(cgroup, tmp_path):
    (path := tmp_path / "config.yaml").write_text(f"cgroup: {cgroup}\n{CLEAN}")
    with harness.serve("--config", path, "-F", 51, "--cgroup", cgroup) as agent:
        assert agent.scrape().total("linewatch_event_sample_rate_hertz") == 51


def test_a_fault_of_the_command_line_is_not_put_down_to_the_file(tmp_path):
    (path := tmp_path / "config.yaml").write_text(CLEAN)
    result = harness.linewatch("serve", "--config", path, "--cgroup", "/no/such")
    assert "no cgroup" in result.stderr and str(path) not in result.stderr


def test_every_flag_has_a_key(tmp_path):
    flags = set(re.findall(r"(?m)^  (?:-\w,)?--([\w-]+)", harness.linewatch("serve", "-h").stdout))
    (path := tmp_path / "config.yaml").write_text("zzzzzzzzzz: 1\n")
    message = harness.linewatch("serve", "--config", path).stderr
    assert len(flags) > 15
    assert flags - set(re.findall(r"[\w-]+", message.partition("The keys here")[2])) == {"help", "config"}


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("source: timer\nlisen: x\n", 2, "Did you mean listen?"),
        ("\n\nfreq: fast\n", 3, '"fast" is not a whole number'),
        ("freq: 5\nfreq: 6\n", 2, "twice"),
        ("freq: 5\ncount: 100000\n", 2, "excludes"),
        ("double-cl: maybe\n", 1, "true or false"),
        ("listen:\n", 1, "one value"),
        ("freq: 5\n\tsource: timer\n", 2, "not YAML"),
        ("freq: 5\n---\nfreq: 6\n", 3, "second document"),
        ("- a\n", 1, "keys and values"),
        ("views:\n  - name: a\n    filtre: cpu == 1\n", 3, "Did you mean filter?"),
        ("views:\n  - name: a\n    filter: wieght > 1\n", 3, "Did you mean weight?"),
        ("views:\n  - name: a\n    filter: ! cpu == 1\n", 3, "in quotes"),
        ("views:\n  - name: a\n    filter: !(cpu == 1)\n", 3, "in quotes"),
        ("views:\n  - name: a\n  - name: a\n", 3, "name of its own"),
        ("source: timer\nviews:\n  - name: a\n    filter: weight > 1\n", 4, "no latency"),
        ("a: " + "[" * 100_000, 1, "not YAML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_names_the_line(cgroup, tmp_path, text, line, cause):
    (path := tmp_path / "config.yaml").write_text(text)
    where = ["--socket", tmp_path / "socket", "--cgroup", cgroup]
    listen = [] if "listen" in text else ["--listen", "127.0.0.1:0"]
    result = harness.linewatch("serve", "--config", path, *where, *listen, timeout=10)
    assert result.returncode == 2
    assert f"{path}:{line}: " in result.stderr and cause in result.stderr


def test_views_part_the_samples_and_are_reloaded(cgroup, tmp_path):
    (path := tmp_path / "config.yaml").write_text(CLEAN)

    def reload(text):
        path.write_text(text)
        agent.process.send_signal(signal.SIGHUP)

    with harness.serve("--config", path, "--cgroup", cgroup) as agent:
        first = agent.scrape_until(lambda m: min(counts(m).values()) > 50)
        # The views start a moment after the agent's own counters.
        assert 0 <= first.total("linewatch_samples_counted_total") - first.total(COUNTED) < 20
        assert first.total("linewatch_view_estimated_cpu_seconds_total", view="others") > 0
        assert agent.promtool_remarks() == ""

        for bad in ("wieght > 1", "weight > 1"):
            reload(CLEAN + f"  - name: fine\n  - name: bad\n    filter: {bad}\n")
            harness.wait_for(lambda: f"at `{bad}`" in agent.log.read_text(), "the error")
        kept = agent.scrape_until(lambda m: m.total(LOADED) == 0)
        assert f"keeping the old config: {path}:12: " in agent.log.read_text()
        assert counts(kept).keys() == {"accepting", "others"}

        reload(CLEAN.replace("others", "renamed").replace("199", "200"))
        last = agent.scrape_until(lambda m: m.total(LOADED) == 1)
        assert counts(last).keys() == {"accepting", "renamed"}
        assert counts(last)["accepting"] >= counts(kept)["accepting"]
        assert "takes a restart" in agent.log.read_text()
