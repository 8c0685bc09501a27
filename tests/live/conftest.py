import signal

import harness
import pytest
from workloads.answers import Build

# A shell starts a background job with SIGINT ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="module")
def cgroup(request):
    """One that holds a contended program: the module's PROGRAM, if it names one."""
    program = getattr(request.module, "PROGRAM", "server")
    with harness.own_cgroup() as path:
        with harness.running(Build(program, "gcc-O2").command(600), path):
            yield path
