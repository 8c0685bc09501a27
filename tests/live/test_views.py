"""`top` as a client of the agent."""

import contextlib
import json
import os
import select
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import harness
import pytest
from live.marks import live
from workloads import observe
from workloads.answers import SERVER, Build
from workloads.score import is_answered

pytestmark = live

RATE = "linewatch_event_sample_rate_hertz"
VIEWS = "linewatch_attached_views"


@pytest.fixture(scope="module")
def cgroup():
    with harness.own_cgroup() as path:
        yield path


@pytest.fixture(scope="module")
def agent(cgroup):
    with harness.serve("--source", "timer", "--cgroup", cgroup) as running:
        yield running


@pytest.fixture
def load(cgroup):
    with harness.running(SERVER.command(120), cgroup) as process:
        yield process


def await_value(agent, name, holds):
    harness.wait_for(lambda: holds(agent.scrape().total(name)), name, interval=0.2)


@contextlib.contextmanager
def client(agent, *options):
    command = [harness.LINEWATCH, "top", "--socket", agent.socket, "--format", "json", *options]
    with harness.started(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert "attached" in process.stderr.readline()
        yield process


def test_a_view_has_the_answer_at_a_raised_rate(agent, load, cgroup):
    report = harness.report("top", "--socket", agent.socket, "--duration", 2, "--cgroup", cgroup)
    assert is_answered(SERVER, observe.from_report(report)), report
    assert harness.is_balanced(report), report["accounting"]
    assert report["events"][0]["sample_rate"] == 401 and not report["notes"]
    await_value(agent, RATE, lambda hertz: hertz <= 97)


def test_a_view_has_its_own_filter_selection_and_groups(agent, load):
    def functions(*options):
        command = ["--socket", agent.socket, "--duration", 0.7, "--sort", "sym", "-u", *options]
        [grouping] = harness.report("top", *command)["groupings"]
        return {group.get("function") for group in grouping["groups"]}

    accepting = functions("--filter", "comm == accept", "-p", load.pid)
    assert "on_request" in accepting and "on_error" not in accepting
    assert not functions("-p", os.getpid())


def test_a_filter_that_the_agent_cannot_serve_is_refused(agent):
    result = harness.linewatch("top", "--socket", agent.socket, "--filter", "weight > 9")
    assert result.returncode == 2 and "timer reports no latency" in result.stderr


def test_eight_views_go_with_their_killed_clients(agent, load):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(client(agent, "--filter", f"tid != {n}")) for n in range(8)]
        await_value(agent, VIEWS, lambda views: views == 8)
        clients[0].terminate()
        assert json.load(clients[0].stdout)["totals"]["samples"] > 0
        for process in clients:
            process.kill()
        await_value(agent, VIEWS, lambda views: views == 0)
    await_value(agent, RATE, lambda hertz: hertz <= 97)


def post(path):
    wish = '{"insists": true}'
    return f"POST {path} HTTP/1.1\r\nContent-Length: {len(wish)}\r\n\r\n{wish}".encode()


def test_a_client_that_stops_reading_holds_nothing_up(agent, load):
    with socket.socket(socket.AF_UNIX) as deaf:
        deaf.connect(str(agent.socket))
        deaf.sendall(post("/view/open"))
        assert b" 200 " in deaf.recv(4096)
        # Until its buffers are full, and the agent's thread for it waits to write.
        with pytest.raises(BlockingIOError):
            for _ in range(5000):
                deaf.send(post("/view/look"), socket.MSG_DONTWAIT)
                time.sleep(0.003)
        taken = agent.scrape().total("linewatch_samples_taken_total")
        await_value(agent, "linewatch_samples_taken_total", lambda now: now > taken + 100)
        assert harness.report("top", "--socket", agent.socket, "--duration", 0.3)["totals"]["samples"]
        assert agent.scrape().total("linewatch_samples_lost_total", reason="ring_full") == 0
    await_value(agent, VIEWS, lambda views: views == 0)


def test_only_root_may_use_the_socket(agent):
    assert stat.S_IMODE(agent.socket.stat().st_mode) == 0o600
    agent.socket.chmod(0o666)
    agent.socket.parent.chmod(0o755)
    os.seteuid(65534)
    try:
        with socket.socket(socket.AF_UNIX) as stranger:
            stranger.connect(str(agent.socket))
            stranger.sendall(post("/view/open"))
            assert stranger.recv(4096).startswith(b"HTTP/1.1 403")
    finally:
        os.seteuid(0)
        agent.socket.chmod(0o600)


def test_since_shows_what_has_ended(agent, load, cgroup):
    def past(*options):
        report = harness.report("top", "--socket", agent.socket, "--since", *options)
        return report["lines"]

    harness.wait_for(lambda: past("15m", "-p", load.pid), "a finding", 60, interval=0.5)
    load.kill()
    time.sleep(3)
    line = past("5m", "--cgroup", cgroup)[0]
    assert (line["verdict"], line["object"]["name"]) == ("false_sharing", "Stats")
    assert line["seen"]["first_seconds_ago"] >= line["seen"]["last_seconds_ago"] >= 2
    assert not past("1s")
    assert "Seen:" in harness.linewatch("top", "--socket", agent.socket, "--since").stdout


def test_a_restart_replaces_the_old_socket_but_not_a_live_one(cgroup, tmp_path):
    path = tmp_path / "socket"
    options = ["--source", "timer", "--cgroup", cgroup]
    with harness.serve(*options, socket=path) as first:
        second = harness.linewatch("serve", *options, "--socket", path, "--listen", "127.0.0.1:0")
        assert second.returncode == 1 and "Another agent" in second.stderr
        first.process.kill()
    gone = harness.linewatch("top", "--socket", path)
    assert gone.returncode == 1 and "does not answer" in gone.stderr
    with harness.serve(*options, socket=path):
        assert harness.report("top", "--socket", path, "--duration", 0.1)["source"] == "timer"
    assert not path.exists()


def children_reading(agent, program):
    pids = harness.children(agent.process.pid)
    return [pid for pid in pids if program in Path(f"/proc/{pid}/maps").read_text()]


@contextlib.contextmanager
def stuck_on_a_name(cgroup):
    """An agent whose naming child has been stopped before a contended program came. Yields the
    agent, the child and the program."""
    with contextlib.ExitStack() as stack:
        agent = stack.enter_context(harness.serve("--source", "timer", "--cgroup", cgroup))
        with harness.running(Build("three_lines", "gcc-O2").command(120), cgroup):
            [child] = harness.wait_for(lambda: children_reading(agent, "three_lines"), "the naming child", 60)
            os.kill(child, signal.SIGSTOP)
        yield agent, child, stack.enter_context(harness.running(SERVER.command(120), cgroup))


def test_a_report_waits_only_for_its_own_names_and_hurries_those(cgroup):
    with stuck_on_a_name(cgroup) as (agent, child, load):
        own = os.getpriority(os.PRIO_PROCESS, 0)
        assert os.getpriority(os.PRIO_PROCESS, child) == max(own, 10)
        with client(agent, "-p", load.pid, "--sort", "sym") as waiting:
            time.sleep(0.5)
            waiting.terminate()
            harness.wait_for(lambda: os.getpriority(os.PRIO_PROCESS, child) == own, "a higher priority")
            waiting.send_signal(signal.SIGWINCH)
            other = harness.report("top", "--socket", agent.socket, "-p", os.getpid(), "--duration", 0.5)
            assert "cut short" not in str(other["notes"]) and waiting.poll() is None
            waiting.terminate()
            assert "cut short" in json.load(waiting.stdout)["notes"][-1]
        harness.wait_for(lambda: os.getpriority(os.PRIO_PROCESS, child) >= 10, "a low priority")


def test_a_terminal_is_told_of_a_long_wait_for_names(cgroup):
    screen, terminal = (open(fd) for fd in os.openpty())
    with screen, terminal, stuck_on_a_name(cgroup) as (agent, _, load):
        top = [harness.LINEWATCH, "top", "--socket", agent.socket, "-p", load.pid, "--sort", "sym", "--duration", 0.5]
        with harness.started(top, stdout=subprocess.PIPE, stderr=terminal) as waiting:
            assert select.select([screen], [], [], 20)[0]
            assert "Ctrl-C prints the report without the missing names" in screen.readline()
            waiting.send_signal(signal.SIGINT)
            assert "cut short" in waiting.communicate(timeout=10)[0] and waiting.returncode == 0
