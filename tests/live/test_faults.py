"""The agent is killed, stopped or starved, or the program changes under it."""

import contextlib
import itertools
import os
import random
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import harness
import pytest
from bench import churn, memory
from live.marks import live, unsanitized
from workloads.answers import SERVER, Build

pytestmark = live


def bpf_objects(pid):
    found = set()
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found |= set(re.findall(r"(map|prog|link)_id:\s+(\d+)", path.read_text()))
    return found


def is_loaded(kind, number):
    return subprocess.run(["bpftool", kind, "show", "id", number], capture_output=True).returncode == 0


@pytest.mark.parametrize("moments", ["random", "in a burst"])
def test_a_killed_agent_leaves_nothing_and_starts_again(tmp_path, moments):
    draw = random.Random(6)
    prefix = ["env", f"LD_PRELOAD={harness.FREEZE}"] if moments == "in a burst" else []
    with (
        harness.own_cgroup("agent") as own,
        harness.started(Build("templates", "gcc-O2").command(600), stdout=subprocess.PIPE) as load,
    ):
        for _ in range(2 if prefix else 6):
            options = ("-p", load.pid, "--source", "timer", "-F", 997)
            load.send_signal(signal.SIGSTOP)  # no burst before the agent is ready
            with harness.serve(*options, cgroup=own, socket=tmp_path / "socket", prefix=prefix) as agent:
                load.send_signal(signal.SIGCONT)
                if not prefix:
                    time.sleep(draw.uniform(0, 1.5))
                    agent.process.send_signal(signal.SIGSTOP)
                os.waitpid(agent.process.pid, os.WUNTRACED)
                time.sleep(draw.uniform(0, 0.1))
                objects = bpf_objects(agent.process.pid)
                assert len(objects) > 5
                agent.process.kill()
            harness.wait_for(lambda: not (own / "cgroup.procs").read_text(), "its children to end")
            harness.wait_for(lambda: not any(is_loaded(*one) for one in objects), "BPF to go")
        # The debug registers are free again, too.
        report = harness.report("top", "--standalone", "--duration", 1, "--source", "timer", "-p", load.pid)
        assert report["watchpoints"]["traps"] > 0 and report["watchpoints"]["yields"] == 0
        load.send_signal(signal.SIGALRM)
        assert load.wait() == 0  # it checks its own results


@pytest.mark.parametrize("mode", ["exec", "pid", "dlclose", "remap", "overwrite"])
def test_a_line_never_gets_the_name_of_what_was_there_before_or_after(tmp_path, mode):
    for name, flag in ("first", "-DFIRST"), ("second", "-DSECOND"):
        gcc = ["gcc", "-O2", "-g", "-D_GNU_SOURCE", flag, Path(__file__).parent / "programs/shifting.c"]
        subprocess.run([*gcc, "-no-pie", "-o", tmp_path / name], check=True)
        subprocess.run([*gcc, "-fPIC", "-shared", "-o", tmp_path / f"{name}.so"], check=True)
    files = ["second"] if mode in ("exec", "pid") else ["first.so", "second.so"]
    seconds = 3 if mode == "overwrite" else 0.7  # it takes up to a second to see that a file is new
    report = harness.profile([tmp_path / "first", seconds, mode, *(tmp_path / file for file in files)])
    names = {
        ("first" if access["offset"] < 32 else "second", access[key])
        for line in report["lines"]
        for access in line["accesses"]
        for key in access.keys() & {"function", "data"}
    }
    assert [name for owner, name in names if ("second" if owner == "first" else "first") + "_" in name] == []
    assert ("second", "second_left") in names and (("first", "first_left") in names or mode == "overwrite")
    assert ("second", "second_pair.left" if mode == "remap" else "second_global.left") in names


def limited(limit, *arguments):
    command = harness.argv("prlimit", limit, harness.LINEWATCH, *arguments)
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def assert_copes(result, cause):
    """It gives the answer, or says why not."""
    assert result.returncode in (0, 1), result.stderr
    answered = "Stats.errors" in result.stdout
    assert answered or re.search(cause, " ".join((result.stdout + result.stderr).split())), result
    return answered


def test_few_descriptors():
    cause = "[Tt]oo many open files|ulimit -n"
    outcomes = [
        assert_copes(limited(f"--nofile={count}", "run", "--", *SERVER.command(0.3)), cause)
        for count in (4, 5, 6, 8, 20, 63, 64, 100)
    ]
    assert not outcomes[0] and outcomes[-1]


def test_doctor_fails_where_it_cannot_start():
    result = limited("--nofile=40", "doctor")
    assert result.returncode == 1 and "ulimit -n" in result.stdout


@unsanitized
def test_little_memory():
    server = ["prlimit", "--data=unlimited", *SERVER.command(0.3)]
    outcomes = [
        assert_copes(limited(f"--data={megabytes << 20}:", "run", "--", *server), "memory")
        for megabytes in (2, 3, 4, 6, 8, 10, 12, 16, 20, 32, 200)
    ]
    assert not outcomes[0] and outcomes[-1]


@unsanitized
def test_naming_leaves_the_agent_room_in_its_cgroup(cgroup):
    v1 = Path("/sys/fs/cgroup/memory")
    with harness.own_cgroup("agent", v1 if v1.exists() else None) as own:
        limit = own / ("memory.limit_in_bytes" if v1.exists() else "memory.max")
        if not limit.exists():
            pytest.skip("the memory controller is off")
        limit.write_text(str(200 << 20))
        with harness.serve("--cgroup", cgroup, "-F", 499, cgroup=own) as agent:
            agent.scrape_until(lambda metrics: metrics.select("linewatch_site_samples_total"))
            (child,) = set(map(int, (own / "cgroup.procs").read_text().split())) - {agent.process.pid}
            assert re.search(f"Max data size +{120 << 20} ", Path(f"/proc/{child}/limits").read_text())


@unsanitized
def test_scrapes_on_many_threads_keep_no_more_memory_than_on_one():
    load = Build("one_cpu", "gcc-O2").command(60)
    with churn.churning("-F", 499) as (watch, _, pods), harness.running(load) as visitor, contextlib.ExitStack() as idle:
        for pod in itertools.islice(pods, 200):
            (pod / "cgroup.procs").write_text(str(visitor.pid))
            time.sleep(0.01)
        resident = []
        for others in range(6):
            time.sleep(1.1)  # for a new snapshot
            for _ in range(others):
                idle.enter_context(socket.create_connection(("127.0.0.1", watch.agent.port)))
            time.sleep(0.05)
            assert len(watch.agent.scrape().series) > 1000
            resident.append(memory.resident_bytes(watch.agent.process.pid, ("Rss",)))
            idle.close()
    assert resident[-1] - resident[1] < 2.5e6, resident
