import subprocess

import harness
import pytest
from workloads.answers import Build


@pytest.fixture(scope="module")
def cgroup(request):
    """One that holds a contended program: the module's PROGRAM, if it names one."""
    program = getattr(request.module, "PROGRAM", "server")
    with harness.own_cgroup() as path:
        command = harness.in_cgroup(path, Build(program, "gcc-O2").command(600))
        with harness.started(command, stdout=subprocess.DEVNULL):
            yield path
