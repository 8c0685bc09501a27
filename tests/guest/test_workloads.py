"""Real programs get their known verdicts and names from hardware samples, with and without HITM."""

import pytest

from guest.lab.product import as_text, linewatch, report_of
from guest.lab.profiles import on
from guest.lab.tools import run_freely
from workloads.answers import Build
from workloads.observe import from_report
from workloads.score import is_answered

# False sharing on the heap, true sharing, and a negative.
PROGRAMS = ["server", "shared_counter", "forked_private"]


@on("skylake", "zen3")
@pytest.mark.parametrize("program", PROGRAMS)
def test_a_workload_gets_its_known_answer(guest, program):
    run_freely(guest, "sane")
    build = Build(program, "gcc-O2")
    report = report_of(guest.start(linewatch("run", "--no-watchpoints", "--", *build.command(2))))

    assert report["source"] == ("ibs" if guest.spec.is_amd else "pebs")
    assert report["totals"]["samples"] > 100
    findings = from_report(report)
    assert is_answered(build, findings) if build.lines else not findings, as_text(report)
