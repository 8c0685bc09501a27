"""The timer source: what it samples, and that it accounts for every tick."""

import json
import os
import signal
import subprocess
import time

import harness
import pytest
from live.marks import live
from workloads.answers import SERVER, Build

pytestmark = live

IN_THE_KERNEL = "timeout 0.5 cat /dev/urandom > /dev/null || true"
IN_BOTH = ["sh", "-c", f'"$@"; {IN_THE_KERNEL}', "sh", *SERVER.command(0.5)]


def timed(command, *options):
    report = harness.profile(command, "--source", "timer", *options)
    assert_balanced(report)
    return report


def assert_balanced(report):
    assert harness.is_balanced(report), report["accounting"]
    assert report["accounting"]["counted"] == report["totals"]["samples"]


def test_ticks_match_the_clock_with_a_thousand_drains_a_second():
    books = timed(SERVER.command(1.5), "--drain-interval", 1)["accounting"]
    assert books["lost"]["ring_full"] == 0
    # The clock runs on while a hypervisor has the CPU, and the timer then skips ticks.
    assert 0.8 * books["expected"] < books["taken"] <= books["expected"] + 4


def test_ticks_that_overflow_the_ring_are_counted_as_lost():
    with harness.running(SERVER.command(60)) as load:
        top = [harness.LINEWATCH, "top", "--standalone", "--source", "timer", "--format", "json", "-F", 9973]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with harness.started([*top, "-p", load.pid], **pipes) as agent:
            assert "sampling" in agent.stderr.readline()
            agent.send_signal(signal.SIGSTOP)
            time.sleep(1.5)
            agent.send_signal(signal.SIGINT)
            agent.send_signal(signal.SIGCONT)
            report = json.load(agent.stdout)
    assert_balanced(report)
    assert report["accounting"]["lost"]["ring_full"] > 0


def test_it_claims_nothing_that_it_cannot_measure():
    report = timed(SERVER.command(1))
    assert (report["source"], report["share_of"]) == ("timer", "cpu_time")
    (line,) = report["lines"]
    for part in (report["totals"], line, *line["accesses"]):
        assert not {"local_hitm", "remote_hitm", "latency_cycles", "levels"} & part.keys()
    assert report["totals"]["no_address"] == sum(report["accounting"]["no_address"].values())


@pytest.mark.parametrize("option, finds_the_server", [("-u", True), ("-k", False)])
def test_user_or_kernel(option, finds_the_server):
    report = timed(IN_BOTH, option)
    assert min(report["accounting"][part] for part in ("counted", "filtered")) > 50
    objects = [line["object"].get("name") for line in report["lines"]]
    assert ("Stats" in objects) == finds_the_server


def test_by_operation():
    command = Build("read_only", "gcc-O2").command(0.5)
    loads, stores = (timed(command, "-t", op) for op in ("load", "store"))
    assert loads["totals"]["samples"] == loads["totals"]["loads"] > 50
    assert stores["totals"]["samples"] == stores["totals"].get("stores", 0) < 20


def test_one_cpu_sees_only_its_own_samples():
    cpu = min(os.sched_getaffinity(0))
    report = timed(SERVER.command(0.5), "-C", cpu, "--no-watchpoints")
    assert report["totals"]["samples"] > 50 and report["lines"] == []


def test_short_lived_children_that_start_later_are_one_finding():
    script = 'sleep 0.2; for i in $(seq 30); do "$@"; done'
    (line,) = timed(["sh", "-c", script, "sh", *SERVER.command(0.05)])["lines"]
    assert (line["verdict"], line["object"]["name"]) == ("false_sharing", "Stats")
    assert line["instances"] >= 15


def test_double_lines_join_the_neighbours():
    command = Build("padded", "gcc-O2").command(1)
    (line,) = timed(command, "--double-cl")["lines"]
    assert {(each["offset"], each["data"]) for each in line["accesses"]} == {
        (56, "border.left"),
        (64, "border.right"),
    }
    assert "128" in line["fix"]
