"""--filter in the kernel, on scripted hardware samples."""

from guest.lab import sources, streams
from guest.lab.product import accounted, accounting, nonzero, profile
from guest.lab.profiles import on
from guest.lab.script import ARENA, Row, counters, player, total


@on("skylake", "zen4")
def test_a_filter_counts_exactly_what_matches(guest):
    hitm, dram, store = (kind(guest.spec) for kind in (streams.transfer, streams.dram, streams.store))
    l1 = sources.IBS_L1 if guest.spec.is_amd else sources.INTEL_L1
    kept = [
        Row(hitm, 1100, cpu=0, latency=101),
        Row(dram, 1200, cpu=1, address=ARENA + 0x1000, latency=400),
        Row(store, 1300, cpu=1, address=ARENA + 0x203F),
    ]
    dropped = [
        Row(hitm, 1400, cpu=0, latency=100),
        Row(l1, 1500, cpu=1, latency=400),
        Row(store, 1600, cpu=1, address=ARENA + 0x2040),
        Row(store, 1700, cpu=0, address=ARENA + 0x2000),
    ]
    text = f"mem_lvl > L1 && weight > 100 || addr in {ARENA + 0x2000:#x}+64 && !(cpu == 0)"
    options = ["--filter", text, "--filter", "comm == pla*, uid == 0"]
    report, taken = profile(guest, player(guest, kept + dropped), *options)
    assert nonzero(report["totals"]) == counters(kept)
    assert accounted(report) == accounting(taken, total(kept))
    assert taken == total(kept + dropped)


@on("zen3")
def test_a_filter_for_hitms_is_refused_where_there_are_none(guest):
    job = guest.start(["linewatch", "run", "--filter", "mem_snoop == hitm", "--", "true"])
    assert job.wait() == 2
    assert "reports no HITM snoops" in job.stderr
