"""Cgroups in a guest, whichever hierarchies it has."""

from pathlib import Path

from guest.lab.machine import Guest

# For each layout, the hierarchies in which a user might name a cgroup. The last names workloads.
MOUNTS = {
    "v2": [Path("/sys/fs/cgroup")],
    "v1": [Path("/sys/fs/cgroup/cpu,cpuacct"), Path("/sys/fs/cgroup/systemd")],
    "hybrid": [Path("/sys/fs/cgroup/cpu,cpuacct"), Path("/sys/fs/cgroup/unified")],
}


def new_cgroup(guest: Guest, path: Path) -> Path:
    """A cgroup that lasts until the end of the test, unless the test removes it."""
    guest.change(["mkdir", path], undo=f"[ ! -d {path} ] || rmdir {path}")
    return path
