"""Watchpoints add evidence, and never get in the way."""

import contextlib
import json
import os
import signal
import subprocess
import time

import harness
from live.marks import live
from workloads.answers import SERVER, Build

pytestmark = live

TIMER = ("--source", "timer")


def test_they_confirm_a_line_unless_turned_off():
    (line,) = harness.profile(SERVER.command(1), *TIMER)["lines"]
    assert line["evidence"]["basis"] == "watchpoints"
    report = harness.profile(SERVER.command(1), *TIMER, "--no-watchpoints")
    assert "watchpoints" not in report
    (line,) = report["lines"]
    assert (line["verdict"], line["evidence"]["basis"]) == ("false_sharing", "samples")


def test_they_clear_threads_that_take_turns():
    report = harness.profile(Build("taking_turns", "gcc-O2").command(2), *TIMER)
    assert report["lines"] == [] and report["watchpoints"]["traps"] > 0


def test_a_process_that_was_not_selected_is_never_trapped():
    command = Build("shared_memory", "gcc-O2").command(60)
    with harness.running(command) as parent:
        child = harness.wait_for(lambda: harness.children(parent.pid), "the child")[0]
        report = harness.report("top", "--standalone", *TIMER, "--duration", 1, "-p", child)
    assert report["totals"]["samples"] > 50
    assert (report["watchpoints"]["traps"], report["lines"]) == (0, [])


def test_they_yield_to_a_debugger():
    report = harness.profile(["strace", "-f", "-o", "/dev/null", *SERVER.command(1.5)], *TIMER)
    assert report["watchpoints"]["yields"] > 0 and report["watchpoints"]["traps"] == 0
    assert report["lines"][0]["verdict"] == "false_sharing"


@contextlib.contextmanager
def stopping_when_armed(*options):
    """A `top` of a contended program that stops itself twice for each thread that it arms."""
    with harness.running(SERVER.command(120)) as load:
        top = ["env", f"LD_PRELOAD={harness.FREEZE}", harness.LINEWATCH, "top", "--standalone", *TIMER, "-p", load.pid]
        with harness.started([*top, "--duration", 100, *options], stdout=subprocess.PIPE) as agent:
            yield agent


def test_traps_that_meet_a_full_ring_are_counted(tmp_path):
    path = tmp_path / "report.json"
    with stopping_when_armed("-F", 10_000, "--format", "json", "-o", path) as agent:
        # Ticks fill the ring while one thread is armed, and before the next is.
        for _ in range(6):
            os.waitpid(agent.pid, os.WUNTRACED)
            time.sleep(0.4)
            agent.send_signal(signal.SIGCONT)
        agent.terminate()
        # Only when it has stopped: LeakSanitizer stops it at exit, and hangs if a SIGCONT cancels that.
        while os.waitid(os.P_PID, agent.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT).si_code == os.CLD_STOPPED:
            agent.send_signal(signal.SIGCONT)
    report = json.loads(path.read_text())
    assert report["watchpoints"]["lost_traps"] > 0 and report["accounting"]["lost"]["ring_full"] > 0
    assert harness.is_balanced(report), report["accounting"]


def test_a_burst_ends_although_the_agent_is_stopped():
    with stopping_when_armed() as agent:

        def counts_while_stopped():
            os.waitpid(agent.pid, os.WUNTRACED)
            time.sleep(0.1)
            agent.send_signal(signal.SIGCONT)
            return [tuple(map(int, pair.split("/"))) for pair in agent.stdout.readline().split()]

        traps = []
        for _ in range(6):
            counts = counts_while_stopped()
            assert counts_while_stopped() == counts
            traps += [(count, limit) for count, limit in counts if limit > 1]
        agent.kill()
    assert all(count <= limit <= 100 for count, limit in traps)
    assert any(count == limit for count, limit in traps)


def test_the_agent_makes_at_most_one_burst_a_second_in_a_process():
    with (
        harness.own_cgroup() as cgroup,
        harness.running(Build("three_lines", "gcc-O2").command(60), cgroup),
    ):
        start = time.monotonic()
        with harness.serve(*TIMER, "--cgroup", cgroup) as agent:

            def bursts():
                return agent.scrape().total("linewatch_watchpoint_bursts_total")

            harness.wait_for(lambda: bursts() >= 4, "four bursts", 30)
            assert bursts() <= time.monotonic() - start + 1
