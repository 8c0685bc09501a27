"""`linewatch report` and --baseline, on real runs."""

import json
import subprocess

import harness
import pytest
from live.marks import live
from workloads.answers import Build

MINIMAL = '{"schema": 1, "share_of": "cpu_time", "totals": {"samples": 900}, "lines": []}'
FIXED = Build("server", "gcc-O2", twin=True)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "before.json"
    command = Build("server", "gcc-O2").command(1.5)
    result = harness.linewatch("run", "--format", "json", "-o", path, "--", *command)
    assert result.returncode == 0, result.stderr
    return path


def changes(report):
    return [finding["change"] for finding in report["baseline"]["findings"]]


@live
def test_saved_json_gives_the_same_report(saved):
    assert harness.linewatch("report", "-i", saved, "--format", "json").stdout == saved.read_text()
    text = harness.linewatch("report", saved).stdout
    assert text.startswith("#1  false sharing") and "Stats.errors" in text

    from_windows = b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n")
    piped = subprocess.check_output([harness.LINEWATCH, "report", "-"], input=from_windows)
    assert piped.decode() == text


@live
def test_baseline_shows_that_the_fix_worked(saved, tmp_path):
    after = harness.profile(FIXED.command(1), "--baseline", saved)
    assert changes(after) == ["gone"]
    fixed = tmp_path / "after.json"
    fixed.write_text(json.dumps(after))
    for form in ("text", "html"):
        result = harness.linewatch("report", fixed, "--baseline", saved, "--format", form)
        assert "Against the baseline: 1 gone." in result.stdout
    assert changes(harness.report("report", saved, "--baseline", fixed)) == ["new"]


@live
def test_baseline_knows_the_finding_after_a_rebuild(saved):
    with harness.started(Build("server", "clang-O0").command(30)) as program:
        again = harness.report("top", "--standalone", "-p", program.pid, "--duration", 1.5, "--baseline", saved)
    assert changes(again) in (["smaller"], ["unchanged"], ["worse"])
    assert again["baseline"]["findings"][0]["lines"] == [0]


@live
def test_a_short_run_is_not_called_a_fix(saved):
    assert changes(harness.profile(FIXED.command(0.01), "--baseline", saved)) == ["unknown"]


def test_a_bad_baseline_is_refused_before_the_command_runs(tmp_path):
    result = harness.linewatch("run", "--baseline", tmp_path / "none", "--", "touch", tmp_path / "ran")
    assert result.returncode == 1 and "none" in result.stderr
    assert not (tmp_path / "ran").exists()


def test_output_is_private_and_may_replace_the_input(tmp_path):
    path, page = tmp_path / "report.json", tmp_path / "report.html"
    path.write_text(MINIMAL)
    assert harness.linewatch("report", path, "--format", "json", "-o", path).returncode == 0
    assert harness.linewatch("report", path, "--format", "html", "-o", page).returncode == 0
    assert "No contention found in 900 samples" in page.read_text()
    assert page.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "content, cause",
    [
        (None, "No such file"),
        ("", "empty"),
        ("\x7fELF", "not JSON"),
        (MINIMAL[:40], "cut short"),
        (MINIMAL.replace("1", "2"), "newer linewatch"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, content, cause):
    path = tmp_path / "input"
    if content is not None:
        path.write_text(content)
    result = harness.linewatch("report", path)
    assert (result.returncode, result.stdout) == (1, "")
    [message] = result.stderr.splitlines()
    assert str(path) in message and cause in message


def test_endless_input_is_refused():
    result = harness.linewatch("report", "/dev/zero")
    assert result.returncode == 1 and "64 MB" in result.stderr


@pytest.mark.parametrize("arguments", [["a", "b"], ["-", "--baseline", "-"]])
def test_usage_errors(arguments):
    assert harness.linewatch("report", *arguments).returncode == 2
