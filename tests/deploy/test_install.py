"""What `cmake --install` puts in place."""

import json
import os
import re
import subprocess

import harness
import pytest
from live.marks import live
from workloads.answers import Build

COMMANDS = ("run", "top", "serve", "report", "list", "doctor")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", harness.BUILD, "--prefix", prefix], check=True)
    return prefix


def shell(prefix, *command):
    path = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(prefix)}
    done = subprocess.run(command, env=os.environ | path, cwd=prefix, text=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@live
def test_it_works_without_the_checkout(prefix):
    program, seconds = Build("server", "gcc-O2").command(1)
    script = f"cp {program} server && mount -t tmpfs none {harness.ROOT}"
    script += f" && linewatch run --format json -o report -- ./server {seconds}"
    shell(prefix, "unshare", "--mount", "sh", "-c", script)
    (line,) = json.loads((prefix / "report").read_text())["lines"]
    assert (line["verdict"], line["object"]["name"]) == ("false_sharing", "Stats")


def test_it_looks_for_no_library_in_the_current_directory(prefix):
    for binary in harness.LINEWATCH, prefix / "bin/linewatch":
        (path,) = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", shell(prefix, "readelf", "-d", binary))
        assert all(folder.startswith("$ORIGIN/") for folder in path.split(":"))


def test_the_man_page_has_every_option(prefix):
    page = shell(prefix, "man", "--warnings", "--no-hyphenation", "-l", "share/man/man1/linewatch.1")
    helps = "".join(harness.linewatch(command, "--help").stdout for command in COMMANDS)
    options = set(",".join(re.findall(r"(?m)^  (-\S+)", helps)).split(","))
    assert len(options) > 40 and options - set(re.findall(r"-[\w.-]+", page)) == {"-h"}


def test_bash_completes(prefix):
    script = "source share/bash-completion/completions/linewatch; COMP_WORDS=(linewatch serve --li)"
    script += "; COMP_CWORD=2; _linewatch linewatch; echo ${COMPREPLY[@]}"
    assert shell(prefix, "bash", "-c", script) == "--listen\n"


def test_fish_completes(prefix):
    script = "source share/fish/vendor_completions.d/linewatch.fish; complete -C 'linewatch serve --li'"
    assert shell(prefix, "fish", "--no-config", "-c", script) == "--listen\n"


def test_zsh_completes(prefix):
    script = """zmodload zsh/zpty; zpty shell zsh -f
    zpty -w shell 'fpath+=(share/zsh/vendor-completions); autoload compinit; compinit -uD'
    zpty -wn shell $'linewatch serve --li\\t'; zpty -r shell seen '*--listen*' && echo completed"""
    assert shell(prefix, "timeout", "20", "zsh", "-fc", script) == "completed\n"


def test_systemd_accepts_the_unit_and_finds_it_hardened(prefix):
    unit = prefix / "lib/systemd/system/linewatch.service"
    unit.write_text(unit.read_text().replace("=linewatch serve", f"={prefix}/bin/linewatch serve"))
    assert shell(prefix, "systemd-analyze", "verify", "--man=no", unit) == ""
    shell(prefix, "systemd-analyze", "security", "--offline=yes", "--threshold=50", unit)
