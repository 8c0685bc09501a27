"""The live view, in a real terminal."""

import contextlib
import json
import re
import shlex
import subprocess

import harness
import pytest
from live.marks import live

pytestmark = live

PROGRAM = "three_lines"
COLOUR = re.compile(r"\x1b\[(\d+;)*3[0-8][;m]")


class Tmux:
    def __init__(self, socket):
        self.command = ["tmux", "-u", "-f", "/dev/null", "-S", socket]

    def __call__(self, *words):
        return subprocess.check_output(harness.argv(*self.command, *words), text=True)

    def keys(self, *keys):
        self("send-keys", *keys)

    def sees(self, pattern, *options, seconds=20):
        """The screen, once it has the pattern."""
        screen = ""

        def has_it():
            nonlocal screen
            screen = self("capture-pane", "-p", *options)
            return re.search(pattern, screen, re.MULTILINE)

        with contextlib.suppress(TimeoutError):
            harness.wait_for(has_it, pattern, seconds)
        assert has_it(), screen
        return screen


@pytest.fixture
def top(tmp_path, cgroup):
    """Starts `top` at 80x24, in a shell that stays to show how it ended."""
    tmux = Tmux(tmp_path / "tmux")

    def start(*options, environment=("NO_COLOR=",)):
        words = harness.argv("env", *environment, harness.LINEWATCH, "top", "--cgroup", cgroup, *options)
        script = f'trap : INT; {shlex.join(words)}; echo "status $?"; stty; sleep 600'
        tmux("new-session", "-d", "-x", 80, "-y", 24, "-c", tmp_path, "sh", "-c", script)
        return tmux

    yield start
    tmux("kill-server")


def test_lines_details_and_tabs(top):
    tmux = top("--standalone", "--source", "timer")
    screen = tmux.sees(r"^> .*false sharing +usage.*network(.*\n){2}.*false sharing", seconds=30)
    assert "[1 Lines]" in screen and "q quit" in screen.splitlines()[23]
    assert COLOUR.search(tmux("capture-pane", "-p", "-e"))

    tmux.keys("p", "Down")
    chosen = re.search(r"^> .* usage +(\w+)\.", tmux.sees(r"PAUSED(.*\n){4}> "), re.MULTILINE)[1]
    tmux.keys("Enter")
    screen = tmux.sees(rf"#2 +false sharing(.*\n)+.*usage\.{chosen}\.")
    assert "Callers:" in screen and "Fix:" in screen
    tmux.keys("End")
    tmux.sees(r" #{8}\.{56}$")
    tmux.sees(r" \.{8}#{8}\.{48}$")

    tmux.keys("p", "Tab")
    tmux.sees(r"\[2 Processes\](.*\n)+.*three_lines")
    tmux.keys("3")
    tmux.sees(r"\[3 Functions\](.*\n)+.*count_network")
    tmux.keys("4")
    tmux.sees("timer measures no memory levels")
    tmux.keys("Tab")
    tmux.sees(r"^Samples: .* taken")
    tmux.keys("q")
    screen = tmux.sees(r"^status 0\n.*baud", "-S", "-200")
    assert "#1  false sharing" in screen and "-icanon" not in screen


def test_filter_and_save_through_the_agent(top, cgroup, tmp_path):
    with harness.serve("--source", "timer", "--cgroup", cgroup) as agent:
        tmux = top("--socket", agent.socket, environment=["NO_COLOR=1"])
        tmux.sees(r"from the agent(.*\n)+> .*false sharing")
        assert not COLOUR.search(tmux("capture-pane", "-p", "-e"))

        tmux.keys("/", "cpus == 0", "Enter")
        tmux.sees(r"Did you mean cpu\?(.*\n)+filter: cpus == 0")
        tmux.keys("C-u", "mem_lock == lockedd", "BSpace", "Enter")
        tmux.sees(r"^filter: mem_lock == locked$(.*\n)+> .*false sharing")

        for name in ("saved.json", "saved.html"):
            tmux.keys("s", "C-u", name, "Enter")
            tmux.sees(f"Saved {name}")
        tmux.keys("s", "C-u", "saved.json", "Enter")
        tmux.sees("exists already")
        saved = json.loads((tmp_path / "saved.json").read_text())
        assert saved["filter"] == "mem_lock == locked" and saved["lines"]
        assert (tmp_path / "saved.html").read_text().lower().startswith("<!doctype html")

        tmux.keys("C-c")
        tmux.sees("^status 0")


def test_resize(top):
    tmux = top("--standalone")
    tmux.sees("^> ")
    # The end of the last row tells a new picture from the old one, which tmux crops at once.
    for columns, rows, end in (132, 40, "quit"), (30, 6, "quit"), (3, 1, r"\.\.\."), (80, 24, "quit"):
        tmux("resize-window", "-x", columns, "-y", rows)
        tmux.sees(rf"\A(.*\n){{{rows - 1}}}.*{end}$")
    tmux.sees(r"^> .*false sharing")


def test_it_ends_with_its_terminal(top):
    tmux = top("--standalone")
    tmux.sees("Lines")
    [pid] = harness.children(int(tmux("display-message", "-p", "#{pane_pid}")))
    tmux("respawn-pane", "-k", "sleep 600")

    def has_ended():
        with contextlib.suppress(FileNotFoundError), open(f"/proc/{pid}/stat") as status:
            return " Z " in status.read()
        return True

    harness.wait_for(has_ended, "top to end")


def test_a_pipe_gets_plain_text_again_and_again(cgroup):
    command = [harness.LINEWATCH, "top", "--standalone", "--cgroup", cgroup]
    with harness.started(command, stdout=subprocess.PIPE) as process:
        text = ""
        while text.count("Source:") < 2:
            text += process.stdout.readline() or pytest.fail(text)
    assert "false sharing" in text and "\x1b" not in text
