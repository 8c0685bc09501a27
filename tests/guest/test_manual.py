"""Every example of the manual and of --help works as it is written, on a machine that has its files."""

import re
import subprocess

import harness
import pytest
from guest.lab.cgroups import MOUNTS, new_cgroup
from guest.lab.machine import PATIENCE_SECONDS
from guest.lab.product import serve
from guest.lab.profiles import KERNELS, on
from pods import Pod
from recordings.scenes import fight
from recordings.writer import Recording

COMMANDS = "run", "top", "serve", "report", "list", "doctor"
EXAMPLE = re.compile(rf"(?:^ *|`|sudo )(linewatch (?:{'|'.join(COMMANDS)})(?: +[^`#\n]*)?)(?:[`#]|$)", re.M)
PLACEHOLDER = re.compile(r"\[options\]|FILE|report -$")
PAGES = [harness.ROOT / "README.md", *sorted(harness.ROOT.glob("docs/*.md"))]


def examples():
    texts = [page.read_text() for page in PAGES]
    texts += [subprocess.check_output([harness.LINEWATCH, command, "--help"], text=True) for command in COMMANDS]
    found = {example.strip() for text in texts for example in EXAMPLE.findall(text)}
    return sorted(example for example in found if not PLACEHOLDER.search(example))


def furnish(guest):
    pod = Pod("shop", "cart-0")
    for directory in ("system.slice/db.service", f"kubepods.slice/{pod.cgroup}"):
        path = MOUNTS["v2"][0]
        for part in directory.split("/"):
            path = new_cgroup(guest, path / part)
    (guest.share / "perf.data").write_bytes(Recording().start().samples(fight()).file())
    (config,) = re.findall(r"```yaml\n(.*?)```", (harness.ROOT / "docs/views.md").read_text(), re.S)
    script = f"""cp -rd /share/host/var /; cp {guest.put(config)} /etc/linewatch.yaml
    mkdir -p /tmp/work/copy-of-root; cd /tmp/work
    for program in app server load-test; do echo '#!/bin/sh' >$program; chmod +x $program; done
    for file in perf.data db.data; do cp /share/perf.data $file; done
    for file in old new before; do linewatch report --format json -o $file.json; done
    echo 4099 >/proc/sys/kernel/ns_last_pid; sleep 1000 & [ $! = 4100 ]; echo $! >pid"""
    with pod.linked(guest.share / "host"):
        guest.change(script, undo="kill $(cat /tmp/work/pid); rm -r /tmp/work /var /etc/linewatch.yaml")


def follow(guest, example):
    """One that would go on is interrupted once it samples."""
    job = guest.start(f"cd /tmp/work; exec {example}")
    if example.split()[1] in ("top", "serve") and "--since" not in example:
        started = "metrics are at" if "serve" in example else "attached"
        harness.wait_for(lambda: started in job.stderr or not job.running(), example, PATIENCE_SECONDS)
        job.signal("INT")
    job.output()


@pytest.mark.skipif(not KERNELS, reason="it takes three minutes; LINEWATCH_GUEST_KERNELS=6.12 runs it")
@on("skylake")
def test_the_examples_work(guest):
    # doctor has tests of its own, on a PMU that samples its loop.
    everything = [example for example in examples() if " doctor" not in example]
    assert len(everything) > 40
    furnish(guest)
    for example in everything:
        if " top" not in example:
            follow(guest, example)
    serve(guest)
    for example in everything:
        if " top" in example:
            follow(guest, example)
