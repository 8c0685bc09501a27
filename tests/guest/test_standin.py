"""The stand-in is as strict as the drivers; otherwise the other tests would prove little."""

from guest.lab import sources, streams
from guest.lab.c2c import c2c_counters
from guest.lab.profiles import on
from guest.lab.script import KERNEL_CODE, Row, counters, opened_events, play, player
from guest.lab.tools import ATOM, IBS, hold

LOADS = "config=0x1cd precise=2"

ANSWERS = {
    "skylake": {
        LOADS: "ok",
        "config=0x1cd precise=3": "ok",
        f"{LOADS} config1=0x10000": "EINVAL",
        f"{LOADS} period=0": "EINVAL",
    },
    "sapphire_rapids": {
        LOADS: "ENODATA",
        f"{LOADS} leader=0x3c": "ENODATA",
        f"{LOADS} leader=0x8203": "ok",
        "config=0x1cd precise=3 leader=0x8203": "EINVAL",
        "config=0x2cd precise=3": "ok",
        "config=0x2cd precise=2 leader=0x2cd": "EINVAL",
    },
    "alder_lake": {
        f"{LOADS} leader=0x8203 cpu=0": "ok",
        "config=0x2cd precise=2 cpu=1": "ENOENT",
        f"{ATOM} config=0x5d0 precise=2 cpu=1": "ok",
        f"{ATOM} config=0x5d0 precise=2 cpu=0": "ENOENT",
    },
    "zen3": {IBS: "ok", f"{IBS} config=0x10000": "EINVAL", LOADS: "EOPNOTSUPP"},
    "zen4": {
        f"{IBS} config=0x90000": "ok",
        f"{IBS} config=0x20000": "EINVAL",
        f"{IBS} config=0x100": "EINVAL",
        f"{IBS} period=0": "EINVAL",
        f"{IBS} exclude_guest=1": "EINVAL",
        f"{IBS} exclude_kernel=1 config2=1": "EINVAL",
        f"{IBS} leader=0x100": "EINVAL",
    },
    "zen5_ldlat_ldst": {
        f"{IBS} config1=127": "EINVAL",
        f"{IBS} config1=128": "ok",
        f"{IBS} config1=2049": "EINVAL",
        f"{IBS} period=128": "EINVAL",
        f"{IBS} exclude_kernel=1": "EINVAL",
        f"{IBS} exclude_kernel=1 config2=1": "ok",
        f"{IBS} exclude_guest=1 config2=1": "EINVAL",
        f"{IBS} config1=0x1000": "EINVAL",
    },
}


@on(*ANSWERS)
def test_refuses_what_the_driver_refuses(guest):
    expected = ANSWERS[guest.spec.profile]
    answers = guest.run("\n".join(f"open_event {settings}" for settings in expected))
    assert dict(zip(expected, answers.split())) == expected


@on("zen3", "zen4")
def test_ibs_follows_a_task_only_after_6_1(guest):
    expected = "EINVAL" if guest.spec.kernel == "6.1" else "ok"
    assert guest.run(f"open_event {IBS} task=1").strip() == expected


@on("skylake")
def test_pebs_batches_records_unless_each_wakes_the_reader(guest):
    guest.run(f"open_event {LOADS} wakeup=0; open_event {LOADS} wakeup=1")
    assert [event["large"] for event in opened_events(guest)] == ["1", "0"]


@on("zen5_ldlat_ldst")
def test_ibs_filters(guest):
    rows = [
        Row(sources.IBS_NO_MEMORY, 1),
        Row(sources.IBS_STORE, 2, latency=300),
        Row(sources.IBS_HITM, 4, latency=300),
        Row(sources.IBS_DRAM, 8, latency=128),
        Row(sources.IBS_DRAM, 16, latency=129),
        Row(sources.IBS_L1, 32, ip=KERNEL_CODE),
    ]
    for settings, taken in {
        "": 63,
        "config1=128": 16,
        "config2=1 config1=0x1000": 60,
        "config2=1 config1=0x2000": 2,
        "config2=1 exclude_kernel=1": 31,
    }.items():
        hold(guest, f"{IBS} {settings}")
        assert play(guest, rows) == taken, settings
        guest.reset()


@on("zen4")
def test_one_ibs_event_runs_at_a_time(guest):
    hold(guest, IBS)
    hold(guest, IBS)
    assert play(guest, [Row(sources.IBS_L1, 1000)]) == 1000


@on("skylake", "zen4")
def test_perf_c2c_reads_the_real_values_as_the_script_does(guest):
    real = sources.IBS_REAL if guest.spec.is_amd else sources.INTEL_REAL
    rows = streams.assorted([source for source in real if source.counters], 2000)
    seen = c2c_counters(guest, player(guest, rows))
    assert seen == {name: counters(rows).get(name, 0) for name in seen}
