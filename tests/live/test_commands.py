"""How `run` and `top` start, select, end and report."""

import json
import os
import signal
import stat
import subprocess

import harness
import pytest
from live.marks import live
from workloads import observe
from workloads.answers import SERVER, Build
from workloads.score import is_answered

pytestmark = live

NAMESPACES = {
    "own /proc": ["unshare", "--pid", "--fork", "--mount-proc"],
    "the host's /proc": ["unshare", "--pid", "--fork"],
}


def assert_answers(report):
    assert is_answered(SERVER, observe.from_report(report)), report["lines"]


def pids_of(report):
    return {pid for line in report["lines"] for each in line["accesses"] for pid in each["pids"]}


@pytest.mark.parametrize("script, status", [("true", 0), ("exit 7", 7), ("kill -KILL $$", 137)])
def test_run_exits_with_the_commands_status(script, status):
    assert harness.linewatch("run", "--", "sh", "-c", script).returncode == status


def test_the_command_gets_its_arguments_and_default_signals():
    script = 'echo "$@"; grep -E "^Sig(Blk|Ign)" /proc/$$/status'
    command = ["sh", "-c", script, "sh", "--format", "--", "a b"]
    alone = subprocess.check_output(command, text=True)
    assert harness.linewatch("run", "-o", "/dev/null", "--", *command).stdout == alone


def test_json_has_standard_output_to_itself():
    result = harness.linewatch("run", "--format", "json", "--", "echo", "hello")
    assert json.loads(result.stdout)["schema"] == 1
    assert result.stderr == "hello\n"


def test_a_report_file_is_private_and_a_failure_keeps_the_old_one(tmp_path):
    path = tmp_path / "report"
    assert harness.linewatch("run", "-o", path, "--", "true").returncode == 0
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    for spelling in (path, f"/proc/self/root{path}"):
        path.chmod(0o644)
        assert harness.linewatch("run", "-o", spelling, "--", "true").returncode == 0
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    old = path.read_text()
    assert harness.linewatch("run", "-o", path, "--", "no-such-command").returncode == 1
    assert path.read_text() == old != ""


@pytest.mark.parametrize("path", ["/dev/stderr", "/dev/fd/2", "link"])
def test_a_report_is_added_to_a_redirection(tmp_path, path):
    (tmp_path / "link").symlink_to("/proc/self/fd/2")
    (log := tmp_path / "log").write_text("earlier\n")
    log.chmod(0o644)
    with log.open("a") as stderr:
        command = [harness.LINEWATCH, "run", "--format", "json", "-o", path, "--", "true"]
        subprocess.run(command, cwd=tmp_path, stderr=stderr, check=True)
    earlier, report = log.read_text().split("\n", 1)
    assert (earlier, json.loads(report)["schema"]) == ("earlier", 1)
    assert stat.S_IMODE(log.stat().st_mode) == 0o644


@pytest.mark.parametrize("folders_owner, files_owner", [(1234, 1234), (0, 0)])
def test_under_sudo_a_new_report_goes_to_the_user_in_their_own_folder(tmp_path, folders_owner, files_owner):
    os.chown(tmp_path, folders_owner, 0)
    command = ["env", "SUDO_UID=1234", "SUDO_GID=1234", harness.LINEWATCH, "run", "-o", "report", "--", "true"]
    subprocess.run(command, cwd=tmp_path, check=True)
    status = (tmp_path / "report").stat()
    assert (status.st_uid, stat.S_IMODE(status.st_mode)) == (files_owner, 0o600)


def test_the_text_leads_with_the_answer_and_fits_100_columns():
    found = harness.linewatch("run", "-o", "/dev/stderr", "--", *SERVER.command(1.5)).stderr
    assert "false sharing" in found.splitlines()[0]
    assert "Stats.errors" in found and "alignas(64)" in found
    twin = Build("server", "gcc-O2", twin=True)
    clean = harness.linewatch("run", "-o", "/dev/stderr", "--", *twin.command(1)).stderr
    assert clean.startswith("No contention") and "samples" in clean.splitlines()[0]
    assert max(map(len, (found + clean).splitlines())) <= 100


@pytest.mark.parametrize("command", ["run", "top"])
def test_ctrl_c_prints_the_report(command):
    script = 'echo $$ >&2; (sleep 2; echo >&2) & exec "$@"'
    load = ["sh", "-c", script, "sh", *SERVER.command(60)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    start = [harness.LINEWATCH, command, "--format", "json"]
    with harness.started([*start, "--", *load] if command == "run" else load, **pipes) as first:
        pid = first.stderr.readline()
        attach = [*start, "--standalone", "-p", pid.strip()] if command == "top" else ["true"]
        with harness.started(attach, **pipes) as second:
            profiler = first if command == "run" else second
            first.stderr.readline()
            profiler.send_signal(signal.SIGINT)
            assert_answers(json.load(profiler.stdout))
            assert profiler.wait() == (130 if command == "run" else 0)


def test_top_ends_with_its_process_and_sees_no_other():
    with (
        harness.running(SERVER.command(60)),
        harness.running(SERVER.command(1)) as chosen,
    ):
        report = harness.report("top", "--standalone", "--duration", 50, "--sort", "pid", "-p", chosen.pid)
    assert report["totals"]["samples"] > 0 and report["seconds"] < 30
    assert pids_of(report) <= {chosen.pid}
    assert [group["pid"] for group in report["groupings"][0]["groups"]] == [chosen.pid]


def test_a_cgroup_with_those_below_it():
    with (
        harness.own_cgroup() as parent,
        harness.own_cgroup("child", parent) as child,
        harness.running(SERVER.command(60), child),
    ):
        report = harness.report("top", "--standalone", "--duration", 2, "--cgroup", parent)
    assert_answers(report)
    assert report["lines"][0]["workloads"][0].endswith(f"/{parent.name}/{child.name}")


@pytest.mark.parametrize("namespace", NAMESPACES)
@pytest.mark.parametrize(
    "script",
    ['$0 run --format json -- "$@"', '"$@" >&2 & $0 top --standalone --format json -p $!'],
    ids=["run", "top"],
)
def test_inside_a_pid_namespace(namespace, script):
    command = [*NAMESPACES[namespace], "sh", "-c", script, harness.LINEWATCH, *SERVER.command(2)]
    report = json.loads(subprocess.check_output(harness.argv(*command)))
    assert_answers(report)
    assert max(pids_of(report)) < 10


def test_a_command_in_a_pid_namespace_below_ours():
    assert_answers(harness.profile([*NAMESPACES["own /proc"], *SERVER.command(1.5)]))


def test_doctor_passes_this_machine():
    result = harness.linewatch("doctor", "--format", "json")
    checks = {check["name"]: check["status"] for check in json.loads(result.stdout)["checks"]}
    assert result.returncode == 0, result.stdout
    assert checks["addresses"] == checks["verdict"] == checks["names"] == "ok"
