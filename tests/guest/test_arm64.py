"""The cross-built unit tests, on an arm64 kernel. test_spe.py runs the product there."""

import pytest
from guest.lab.machine import ARM_BUILD
from guest.lab.profiles import on
from harness import ROOT


@on("arm64")
@pytest.mark.parametrize("name", sorted(p.name for p in (ROOT / "tests/unit").iterdir() if p.is_dir()))
def test_unit(guest, name):
    job = guest.start([ARM_BUILD / f"tests/unit/{name}_test", "--gtest_brief=1"])
    assert job.wait() == 0, job.stdout + job.stderr
    print(job.stdout)


@on("arm64")
def test_there_is_no_timer_source(guest):
    job = guest.start("linewatch run --source timer -- true")
    assert job.wait() == 1 and "x86-64" in job.stderr
