"""Each mistake gets one message, with the cause and the fix."""

import socket
import subprocess
from pathlib import Path

import harness
import pytest
from live.marks import live

pytestmark = live

WITHOUT_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def assert_one_message(result, status, cause, fix):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    (line,) = result.stderr.splitlines()
    assert line.startswith("linewatch: ") and cause in line and fix in line


@pytest.mark.parametrize(
    "arguments, status, cause, fix",
    [
        ("top -p 4194303", 1, "no process 4194303", "Give -p"),
        ("serve -p 4194303", 1, "no process 4194303", "Give -p"),
        ("top --cgroup /no/such.slice", 1, "no cgroup '/no/such.slice'", "/proc/PID/cgroup"),
        ("run -- no-such-command", 1, "no-such-command: No such file", "./no-such-command"),
        ("run -- /etc/passwd", 1, "/etc/passwd: Permission denied", "chmod +x"),
        ("run", 2, "no command", "-- COMMAND"),
        ("run -C 4000 -- true", 2, "no CPU 4000", "Give -C"),
        ("run -t lode -- true", 2, '"lode"', "load, store, ldst"),
        ("run --source timer -F 50000 -- true", 2, "10000 Hz", "Lower -F"),
        ("run --source timer --ldlat 30 -- true", 2, "no latency", "Leave out"),
        ("run -o /no/such/report -- true", 1, "/no/such/report", "Give -o"),
        ("top --duration 0", 2, '"0"', "--help"),
        ("rnu", 2, "rnu", "--help"),
    ],
)
def test_bad_arguments(arguments, status, cause, fix):
    assert_one_message(harness.linewatch(*arguments.split()), status, cause, fix)


def test_without_privileges_the_command_never_starts(tmp_path):
    command = [harness.LINEWATCH, "run", "-o", tmp_path / "report", "--", "touch", tmp_path / "ran"]
    result = subprocess.run(
        harness.argv(*WITHOUT_CAPABILITIES, *command), capture_output=True, text=True, check=False
    )
    assert_one_message(result, 1, "no permission", "sudo")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def sysfs_without_btf(tmp_path):
    for entry in Path("/sys").iterdir():
        if entry.name != "kernel":
            (tmp_path / entry.name).symlink_to(entry)
    return tmp_path


def test_without_btf(sysfs_without_btf):
    result = harness.linewatch("run", "--sysfs", sysfs_without_btf, "--", "true")
    assert_one_message(result, 1, "no BTF", "CONFIG_DEBUG_INFO_BTF")


def test_an_agent_without_a_source_stays_up_and_says_why(sysfs_without_btf):
    with (
        harness.own_cgroup() as cgroup,
        harness.serve("--sysfs", sysfs_without_btf, "--cgroup", cgroup) as agent,
    ):
        metrics = agent.scrape()
        assert metrics.total("linewatch_source_up") == 0
        assert metrics.select("linewatch_source_up", source="timer", reason="no_btf")
        assert agent.get("/healthz")[0] == 200
        assert agent.log.read_text().count("CONFIG_DEBUG_INFO_BTF") == 1


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as holder, harness.own_cgroup() as cgroup:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        result = harness.linewatch("serve", "--listen", address, "--cgroup", cgroup)
    assert_one_message(result, 1, f"{address}: Address already in use", "--listen")


def test_a_full_disk_does_not_lose_the_report():
    result = harness.linewatch("run", "-o", "/dev/full", "--", "true")
    assert result.returncode == 1 and "Samples:" in result.stdout
    assert "No space left" in result.stderr and "standard output instead" in result.stderr


def test_a_closed_pipe():
    command = harness.argv(harness.LINEWATCH, "run", "--", "cat")
    pipe = subprocess.PIPE
    with harness.started(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        process.stdout.close()
        process.stdin.close()
        assert "standard output: Broken pipe" in process.stderr.read()
        assert process.wait() == 1
