"""`doctor` passes a PMU that tells the truth, and fails any other."""

import json
import re

from guest.lab.profiles import in_the_grid, on
from guest.lab.tools import IBS, hold, make_busy, run_freely


def doctor(guest):
    """Its exit status, and its checks by name."""
    job = guest.start("exec linewatch doctor --no-watchpoints --format json")
    status = job.wait()
    report = json.loads(job.stdout)
    assert report["healthy"] == (status == 0), job.stdout
    assert not re.search(r"0x[0-9a-f]{9}", job.stdout)
    return status, {check["name"]: check for check in report["checks"]}


def failures(checks):
    assert all(check["fix"] for check in checks.values() if check["status"] == "failed")
    return {name for name, check in checks.items() if check["status"] == "failed"}


@on("sapphire_rapids", "zen3", *in_the_grid("alder_lake", "zen5_ldst"))
def test_a_sane_pmu_passes(guest):
    run_freely(guest, "sane")
    status, checks = doctor(guest)
    assert (status, failures(checks)) == (0, set()), checks
    for name in ("source", "samples", "addresses", "instructions", "verdict", "names"):
        assert checks[name]["status"] == "ok", checks[name]
    assert checks["source"]["detail"].startswith("ibs" if guest.spec.is_amd else "pebs")
    assert checks["hitm"]["status"] == ("skipped" if guest.spec.profile == "zen3" else "ok")


@on("skylake", "zen5_ldlat")
def test_nonsense_fails(guest):
    run_freely(guest, "nonsense")
    status, checks = doctor(guest)
    assert status == 1
    assert checks["samples"]["status"] == "ok"
    assert failures(checks) >= {"addresses", "latency", "verdict"}


@on("zen5")
def test_a_pmu_that_another_tool_holds_fails(guest):
    run_freely(guest, "sane")
    for cpu in (0, 1):
        hold(guest, f"{IBS} cpu={cpu} pinned=1")
    status, checks = doctor(guest)
    assert (status, failures(checks)) == (1, {"samples"})
    assert "tool" in checks["samples"]["fix"]


@on("zen5_ldst")
def test_a_pmu_that_does_not_open_fails(guest):
    make_busy(guest)
    job = guest.start("exec linewatch doctor")
    assert job.wait() == 1
    assert re.search(r"(?m)^FAILED +ibs +.*\n.*busy", job.stdout), job.stdout
    assert max(len(line) for line in job.stdout.splitlines()) <= 100
