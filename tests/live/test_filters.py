"""--filter on the timer source, with real programs."""

import harness
import pytest
from live.marks import live

pytestmark = live

TWO_GLOBALS = [harness.WORKLOADS / "two_globals-gcc-O2", 0.6]


def filtered(text, *options):
    report = harness.profile(TWO_GLOBALS, "--source", "timer", "--sort", "function", "--filter", text, *options)
    assert harness.is_balanced(report), report["accounting"]
    assert report["filter"] == text
    return report


def sampled_data(report):
    return {a["data"] for line in report["lines"] for a in line["accesses"] if a["samples"]}


@pytest.mark.parametrize(
    ("text", "data", "function"),
    [
        ("symbol == next_order", {"next_order"}, "take_orders"),
        ("symbol != next_order, MEM_LOCK == Locked, comm == two_glob*", {"next_session"}, "open_sessions"),
    ],
)
def test_a_symbol_selects_its_bytes_and_not_its_neighbour(text, data, function):
    report = filtered(text, "--all-user")  # The kernel has locked instructions too.
    assert report["totals"]["samples"] > 20 and report["accounting"]["filtered"] > 20
    assert report["accounting"]["lost"]["symbol_unknown"] == 0
    assert sampled_data(report) <= data
    assert [group["function"] for group in report["groupings"][0]["groups"]] == [function]
    assert report["totals"]["locked"] == report["totals"]["samples"]


def test_a_symbol_that_no_file_has_is_pointed_out():
    report = filtered("symbol == next_ordre")
    assert report["totals"]["samples"] == 0
    assert any('"next_ordre" is in no program' in note for note in report["notes"])


def test_the_command_is_not_run_with_a_filter_that_the_source_cannot_serve(tmp_path):
    options = ["--source", "timer", "--filter", "cpu == 0, weight > 100"]
    result = harness.linewatch("run", *options, "--", "touch", tmp_path / "ran")
    assert result.returncode == 2
    assert "timer reports no latency" in result.stderr
    assert "column 11, at `weight > 100`" in result.stderr
    assert not (tmp_path / "ran").exists()


def test_a_saved_report_cannot_be_filtered(tmp_path):
    saved = tmp_path / "saved.json"
    harness.linewatch("run", "--format", "json", "-o", saved, "--", "true")
    result = harness.linewatch("report", saved, "--filter", "cpu == 0")
    assert result.returncode == 2
    assert "no longer has its samples" in result.stderr
